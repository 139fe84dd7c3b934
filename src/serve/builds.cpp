#include "serve/builds.h"

#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "base/sha256.h"
#include "base/utc.h"

namespace sandboxctl::serve {
namespace {

// Gives the size of what is left.
std::uint64_t remove_old_uploads(const fs::path& folder) {
  make_folder(folder);
  std::uint64_t bytes = 0;
  for (const auto& entry : fs::directory_iterator{folder}) {
    if (entry.last_write_time() < fs::file_time_type::clock::now() - limits::upload_lifetime) {
      fs::remove(entry);
    } else {
      bytes +=
          std::max<std::uint64_t>(entry.file_size(), limits::uploaded_bytes_of_key / limits::uploads_of_key);
    }
  }
  return bytes;
}

}  // namespace

void Build::begin_step(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  step_ = name;
}

void Build::log(std::string_view text) {
  constexpr std::size_t overhead = 64;
  const std::scoped_lock lock{mutex_};
  for (const auto line : split(trim(text), '\n')) {
    if (logged_bytes_ > limits::build_log_bytes) return;
    logged_bytes_ += line.size() + overhead;
    const auto message =
        logged_bytes_ > limits::build_log_bytes ? "the rest of the log is left out" : printable(line);
    entries_.push_back({{"timestamp", utc_now()}, {"level", "info"}, {"message", message}, {"step", step_}});
  }
}

Json Build::describe(std::size_t offset) {
  const std::scoped_lock lock{mutex_};
  auto page = Json::array();
  for (auto at = offset; at < entries_.size() && page.size() < limits::page_size; ++at)
    page.push_back(entries_[at]);
  Json info{{"templateID", draft.template_id},
            {"buildID", draft.build_id},
            {"status", status},
            {"logs", Json::array()},
            {"logEntries", page}};
  if (!failure.empty()) info["reason"] = {{"message", failure}, {"step", step_.empty() ? "base" : step_}};
  return info;
}

void Builds::require_allowed() const {
  if (!settings_->allows_builds)
    fail(ErrorCode::permission_denied, "this server builds no templates",
         "ask the operator to start it with --allow-builds");
}

void Builds::request(TemplateRecord draft) {
  require_allowed();
  auto& own = builds_[draft.key];
  if (own.size() >= limits::remembered_builds_of_key) {
    const auto oldest = std::ranges::find_if(own, [](const auto& one) { return one->status != "building"; });
    if (oldest == own.end())
      fail(ErrorCode::resource_exhausted, "this key has " + std::to_string(own.size()) + " builds under way",
           "wait for one to end");
    own.erase(oldest);
  }
  own.emplace_back(std::make_shared<Build>())->draft = std::move(draft);
}

std::shared_ptr<Build> Builds::find(const Key& key, const std::string& build_id) const {
  for (const auto& build :
       builds_.contains(key.name) ? builds_.at(key.name) : std::vector<std::shared_ptr<Build>>{}) {
    if (build->draft.build_id == build_id) return build;
  }
  for (auto& record : templates_.list(key)) {
    if (record.build_id != build_id) continue;
    auto earlier = std::make_shared<Build>();
    earlier->draft = std::move(record);
    earlier->status = "ready";
    return earlier;
  }
  fail(ErrorCode::not_found, "the build was not found",
       "a restart of the server ends a build, so build again");
}

void Builds::start(const Key& key, const std::shared_ptr<Build>& build, BuildPlan plan) {
  if (build->status != "waiting")
    fail(ErrorCode::conflict, "the build has been started already", "request another");
  build->status = "building";
  plan.image = build->draft.blueprint.image;
  plan.base.cpus = build->draft.blueprint.cpus;
  plan.base.memory_mib = build->draft.blueprint.memory_mib;
  tasks_.start(run(key, build, std::move(plan)));
}

Task<> Builds::run(const Key& key, std::shared_ptr<Build> build, BuildPlan plan) {
  const std::function make = [settings = settings_, build, plan](const std::stop_token& stop) {
    return run_build(*settings, plan,
                     {std::bind_front(&Build::begin_step, build), std::bind_front(&Build::log, build)}, stop);
  };
  auto& turns = turns_.try_emplace(key.name, limits::builds_at_once_of_key).first->second;
  const auto turn = co_await turns.acquire();
  try {
    co_await templates_.add(key, build->draft, make);
    build->status = "ready";
  } catch (const std::exception&) {
    build->status = "error";
    build->failure = message_of(current_error());
  }
  sandboxes_.collect_garbage();
}

fs::path Builds::archive(const Key& key, const std::string& hash) const {
  require_allowed();
  return settings_->folder / "uploads" / key.name / sha256_hex(hash);
}

std::string Builds::signature(const std::string& key, const std::string& hash, std::int64_t expiry) const {
  return sha256_hex(signing_secret_ + sha256_hex(wire::dump({key, hash, expiry, signing_secret_})));
}

// A file that is asked for again is kept for the build that will need it.
std::string Builds::upload_target(const Key& key, const std::string& hash) {
  std::error_code is_missing;
  fs::last_write_time(archive(key, hash), fs::file_time_type::clock::now(), is_missing);
  const auto expiry = (unix_milliseconds() / 1000) + std::chrono::seconds{limits::upload_lifetime}.count();
  return wire::make_target(
      "/uploads/" + key.name + "/" + wire::percent_encode(hash),
      {{"expires", std::to_string(expiry)}, {"signature", signature(key.name, hash, expiry)}});
}

Task<> Builds::receive(Call& call) {
  const Key key{.name = call.arguments[0]};
  const auto expiry = call.number("expires").value_or(0);
  if (!is_same_secret(call.parameter("signature"), signature(key.name, call.arguments[1], expiry)) ||
      expiry < unix_milliseconds() / 1000)
    fail(ErrorCode::unauthorized, "the upload's signature is wrong, or has expired", "ask for a new URL");
  const auto path = archive(key, call.arguments[1]);
  const auto stored = remove_old_uploads(path.parent_path());
  auto& arriving = arriving_bytes_[key.name];
  std::uint64_t own = 0;
  const Rollback release{[&] { arriving -= own; }};
  const auto require_room = [&](std::uint64_t more) {
    if (more <= limits::uploaded_bytes_of_key && stored + arriving + more <= limits::uploaded_bytes_of_key)
      return;
    fail(ErrorCode::limit_exceeded,
         "this key's uploads would be over " + format_size(limits::uploaded_bytes_of_key), "copy less");
  };
  require_room(call.head.length.value_or(0));
  const auto folder = open_file(path.parent_path(), O_RDONLY | O_DIRECTORY);
  AtomicFile file{folder.get(), path.filename(), "the upload", 0600};
  while (true) {
    const auto piece = co_await call.read_body();
    if (piece.empty()) break;
    require_room(piece.size());
    own += piece.size();
    arriving += piece.size();
    file.write(piece);
  }
  file.publish();
}

}  // namespace sandboxctl::serve
