#include "project/feature.h"

#include <fcntl.h>

#include "archive/tar_reader.h"
#include "backend/artifact.h"
#include "base/atomic_file.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/files.h"
#include "net/download.h"
#include "project/limits.h"
#include "tree/walker.h"
#include "workspace/mounts.h"

namespace sandboxctl::project {
namespace {

using Files = std::vector<provision::InstallStep::File>;

constexpr auto metadata_name = "devcontainer-feature.json";
constexpr auto install_line =
    R"(eval "export _REMOTE_USER_HOME=~$_REMOTE_USER _CONTAINER_USER_HOME=~$_CONTAINER_USER"; chmod +x install.sh && ./install.sh)";

bool is_local(const std::string& name) { return name.starts_with('.') || name.starts_with('/'); }

std::string without_version(const std::string& name) {
  if (is_local(name) || contains(name, "://")) return name;
  return lower_case(name.substr(0, name.find_first_of(":@", name.find('/'))));
}

std::string variable_of_option(std::string name) {
  for (auto& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  const auto digits = std::min(name.find_first_not_of("0123456789_"), name.size());
  return digits == 0 ? name : "_" + name.substr(digits);
}

void require_room(const Files& files, std::uint64_t more) {
  for (const auto& file : files) more += file.content.size();
  if (files.size() < limits::feature_files && more <= limits::feature_bytes) return;
  fail(ErrorCode::limit_exceeded,
       "it has over " + std::to_string(limits::feature_files) + " files or " +
           format_size(limits::feature_bytes),
       "have its install.sh download them");
}

[[noreturn]] void refuse_entry(const std::string& path) {
  fail(ErrorCode::unsupported, in_quotes(path) + " is not a plain file of the feature",
       "replace it with one");
}

Files files_in_folder(Project& project, const fs::path& folder) {
  Files files;
  const auto keep = [&](const tree::Found& found) { return !project.hides(folder / found.entry.path); };
  tree::Walker walker{open_file(folder.parent_path(), O_PATH).get(), folder.filename(), {.keep = keep}};
  while (const auto found = walker.next()) {
    const auto& entry = found->entry;
    if (entry.is_folder()) continue;
    if (entry.kind != tree::Kind::file) refuse_entry(entry.path);
    require_room(files, entry.size);
    project.sources.push_back(folder / entry.path);
    files.push_back({entry.path, read_from_start(open_regular_at(found->folder, found->name).get()),
                     (entry.mode & S_IXUSR) != 0});
  }
  return files;
}

Files files_in_archive(std::string_view bytes) {
  constexpr auto hint = "name a tar archive of a feature";
  archive::Decompressor plain{archive::input_from(client::source_of(bytes)), hint};
  archive::TarReader tar{archive::input_from([&](std::span<char> buffer) { return plain.read(buffer); }),
                         hint};
  Files files;
  for (std::size_t entries = 0; const auto header = tar.next();) {
    const auto path = fs::path{header->path}.lexically_normal();
    if (S_ISDIR(header->mode) && entries < limits::feature_files) {
      ++entries;
      continue;
    }
    if (!S_ISREG(header->mode) || path.is_absolute() || workspace::is_within(path, ".."))
      refuse_entry(header->path);
    require_room(files, header->size);
    std::string content(header->size, '\0');
    for (std::span rest{content}; !rest.empty();) {
      const auto count = tar.read(rest);
      rest = rest.subspan(count > 0 ? count : rest.size());
    }
    files.push_back({path, std::move(content), (header->mode & S_IXUSR) != 0});
  }
  return files;
}

std::string download_feature(const std::string& name, bool is_public_only, const std::stop_token& stop) try {
  if (!contains(name, "://"))
    return backend::pull_artifact(lower_case(name), limits::feature_bytes, is_public_only, stop);
  std::string bytes;
  const auto take = [&](std::string_view more) {
    require_room({}, bytes.size() + more.size());
    bytes += more;
  };
  const auto reply =
      net::download({.url = name, .sink = take, .stop = stop, .is_public_only = is_public_only});
  if (!reply.ok())
    fail(ErrorCode::not_found, "its server gives the status " + std::to_string(reply.status),
         "correct the URL");
  return bytes;
} catch (const net::DownloadError& error) {
  fail(ErrorCode::not_found, error.what(), "check its name, and the network");
}

class FeatureSet {
 public:
  FeatureSet(Project& project, const FeatureSource& source) : project_(project), source_(source) {}

  void add_all(const Node* wanted) {
    if (wanted == nullptr || project_.skips(wanted->key)) return;
    project_.attempt(*wanted, [&] {
      for (const auto& one : wanted->map()) project_.attempt(one, [&] { add(one); });
    });
  }

  // As the specification says, each round takes all that wait for nothing, or those of them that the user put
  // first.
  std::vector<Feature> in_order(Words first) && {
    std::ranges::transform(first, first.begin(), without_version);
    const auto rank = [&](const Feature& one) { return std::ranges::find(first, one.id) - first.begin(); };
    std::ranges::sort(features_, {}, [](const Feature& one) { return std::tie(one.id, one.step.env); });
    std::vector<Feature> ordered;
    while (!features_.empty()) {
      const auto waiting = features_;
      const auto is_free = [&](const Feature& one) { return !waits_for_any(one, waiting); };
      auto best = PTRDIFF_MAX;
      for (const auto& one : waiting) best = is_free(one) ? std::min(best, rank(one)) : best;
      if (best == PTRDIFF_MAX)
        fail(ErrorCode::invalid_argument, "the features wait for one another in a circle", "remove one");
      features_.clear();
      for (const auto& one : waiting)
        (is_free(one) && rank(one) == best ? ordered : features_).push_back(one);
    }
    return ordered;
  }

 private:
  static bool waits_for_any(const Feature& feature, const std::vector<Feature>& others) {
    const auto* after = feature.metadata.find("installsAfter");
    auto names = after != nullptr ? after->texts() : Words{};
    if (const auto* needs = feature.metadata.find("dependsOn"))
      std::ranges::transform(needs->items, std::back_inserter(names), &Node::key);
    return std::ranges::any_of(names, [&](const std::string& name) {
      return without_version(name) != feature.id &&
             std::ranges::count(others, without_version(name), &Feature::id) > 0;
    });
  }

  Files fetch(const std::string& name) {
    const auto cached = source_.cache / (sha256_hex(name).substr(0, 32) + ".tar");
    const auto pull = project_.flags.pull;
    if (const auto bytes = pull == PullPolicy::always ? std::nullopt : read_whole_file(cached))
      return files_in_archive(*bytes);
    if (pull == PullPolicy::never)
      fail(ErrorCode::not_found, "it has not been fetched yet", "leave out --pull never");
    source_.emit(EventLevel::progress, "fetching the feature " + printable(name));
    try {
      const auto bytes = download_feature(name, !project_.trusts("features"), source_.stop);
      auto files = files_in_archive(bytes);
      fs::create_directories(source_.cache);
      replace_file(cached, bytes);
      return files;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled || project_.trusts("features")) throw;
      fail(error.code(), error.what(),
           std::string{error.hint()} + "; one at a private address needs --trust-key features");
    }
  }

  static Environment options_of(const Node& wanted, const Node& metadata) {
    Environment env;
    const auto* declared = metadata.find("options");
    for (const auto& option : declared != nullptr ? declared->map() : std::vector<Node>{}) {
      if (const auto* usual = option.find("default")) env[variable_of_option(option.key)] = usual->scalar();
    }
    if (wanted.kind == Node::Kind::scalar && wanted.text != "true") env["VERSION"] = wanted.text;
    for (const auto& option : wanted.items) env[variable_of_option(option.key)] = option.scalar();
    return env;
  }

  void add(const Node& wanted) {
    const auto& name = wanted.key;
    if (project_.skips(name) || project_.skips(without_version(name)) || wanted.text == "false") return;
    if (++reads_ > 4 * limits::features || features_.size() == limits::features)
      fail(ErrorCode::limit_exceeded, "there are over " + std::to_string(limits::features) + " features",
           "use fewer");
    if (!contains(name, "/"))
      fail(ErrorCode::unsupported, "a feature needs its whole name",
           "write ghcr.io/devcontainers/features/" + name);
    const auto& base = wanted.origin->base;
    auto files =
        is_local(name) ? files_in_folder(project_, project_.resolve_existing(base, name)) : fetch(name);
    const auto file = std::ranges::find(files, metadata_name, &Files::value_type::path);
    if (file == files.end() || std::ranges::count(files, "install.sh", &Files::value_type::path) == 0)
      fail(ErrorCode::invalid_argument, std::string{"it lacks its "} + metadata_name + " or install.sh",
           "correct its name");
    project_.count(file->content.size());
    const auto place = is_local(name) ? (base / name).lexically_normal() : fs::path{name};
    const auto metadata = parse_jsonc(file->content, {place / metadata_name, base});
    Feature feature{
        without_version(name),
        metadata,
        {"the feature " + name, std::move(files), options_of(wanted, metadata), install_line, true}};
    const auto is_same = [&](const Feature& one) {
      return one.id == feature.id && one.step.env == feature.step.env;
    };
    if (std::ranges::any_of(features_, is_same)) return;
    features_.push_back(std::move(feature));
    add_all(metadata.find("dependsOn"));
  }

  Project& project_;
  const FeatureSource& source_;
  std::vector<Feature> features_;
  std::size_t reads_ = 0;
};

}  // namespace

std::vector<Feature> gather_features(Project& project, const Node& config, const FeatureSource& source) {
  FeatureSet set{project, source};
  set.add_all(config.find("features"));
  std::vector<Feature> ordered;
  const auto* first = config.find("overrideFeatureInstallOrder");
  project.attempt(first != nullptr ? *first : config,
                  [&] { ordered = std::move(set).in_order(first != nullptr ? first->texts() : Words{}); });
  return ordered;
}

}  // namespace sandboxctl::project
