#include "eval/trial/container_calls.h"

#include <fcntl.h>

#include "base/alarm.h"
#include "base/rollback.h"
#include "client/trees.h"
#include "eval/task/dataset.h"
#include "tree/unpacker.h"

namespace sandboxctl::eval {
namespace {

// A container can send any error, so only those of the host's own calls count.
void write_on_host(const Allowance& allowance, const std::function<void()>& write) try {
  write();
} catch (const FileError& error) {
  if (error.code() == ErrorCode::no_space) allowance.on_full_disk();
  throw;
}

// The filter counts what is written, and leaves the host's user able to read and remove it.
class QuotaFilter final : public tree::Receiver {
 public:
  QuotaFilter(tree::Receiver& next, Allowance& allowance, const Words& exclude)
      : next_(next), allowance_(allowance), exclude_(exclude) {}

  void on_entry(const tree::Entry& entry) override {
    if (entry.path.empty()) has_folder_on_top = entry.is_folder();
    is_passing_ = !is_excluded(entry.path);
    if (!is_passing_) return;
    const auto size = entry.kind == tree::Kind::file ? entry.size : 0;
    if (allowance_.files == 0 || size > allowance_.bytes)
      fail(ErrorCode::limit_exceeded, "it is over the quota for output, in size or in the number of files");
    --allowance_.files;
    allowance_.bytes -= size;
    auto tamed = entry;
    tamed.mode = (entry.mode & 0755U) | (entry.is_folder() ? 0700U : 0600U);
    write_on_host(allowance_, [&] { next_.on_entry(tamed); });
  }
  void on_content(std::string_view bytes) override {
    if (is_passing_) write_on_host(allowance_, [&] { next_.on_content(bytes); });
  }
  void on_file_end() override {
    if (is_passing_) write_on_host(allowance_, [&] { next_.on_file_end(); });
  }

  bool has_folder_on_top = false;

 private:
  // As in tar, a pattern can match any run of names.
  [[nodiscard]] bool is_excluded(const std::string& path) const {
    return !path.empty() && std::ranges::any_of(exclude_, [&](const std::string& pattern) {
      return matches_any({"*/" + pattern + "/*", pattern + "/*"}, "./" + path + "/");
    });
  }

  tree::Receiver& next_;
  Allowance& allowance_;
  const Words& exclude_;
  bool is_passing_ = false;
};

}  // namespace

bool download(group::ServiceContainer& container, const std::string& path, const fs::path& host,
              Allowance& allowance, const Words& exclude) {
  fs::create_directories(host.parent_path());
  tree::Unpacker unpacker{{open_file(host.parent_path(), O_PATH | O_DIRECTORY), host.filename()},
                          {.confine_links = true}};
  QuotaFilter filter{unpacker, allowance, exclude};
  client::read_tree(*container.server(),
                    {.path = container.absolute(path), .follow_link = true, .stop = container.stop}, filter);
  try {
    write_on_host(allowance, [&] { unpacker.finish(); });
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::permission_denied) throw;
    container.context().emit(EventLevel::warning, path + ": " + error.what());
  }
  return filter.has_folder_on_top;
}

// A root candidate can keep the server from timing it out, so the host keeps the time too.
Result run_logged(group::ServiceContainer& container, const std::string& line, const Phase& phase,
                  const std::string& log) {
  auto& stop = container.stop;
  const Alarm alarm{stop,
                    phase.timeout ? std::optional{*phase.timeout + std::chrono::seconds{30}} : std::nullopt};
  const auto outer = std::exchange(stop, alarm.token());
  const Rollback restore{[&] { stop = outer; }};
  try {
    return container.run({"bash", "-c", "(" + line + ") >" + log + " 2>&1"},
                         {.timeout = phase.timeout, .user = phase.user, .env = phase.env});
  } catch (const Error&) {
    if (!alarm.has_timed_out()) throw;
    return {.outcome = Outcome::timed_out};
  }
}

void require_health(group::ServiceContainer& container, const std::optional<backend::Healthcheck>& check,
                    const std::string& user) {
  if (const auto why = check ? container.await_health(*check, user) : std::nullopt)
    throw Failure{Fault::healthcheck, *why};
}

}  // namespace sandboxctl::eval
