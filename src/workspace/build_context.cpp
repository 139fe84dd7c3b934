#include "workspace/build_context.h"

#include <fcntl.h>

#include <algorithm>

#include "archive/tar.h"
#include "base/alarm.h"
#include "base/error.h"
#include "base/text.h"
#include "document/lines.h"
#include "tree/walker.h"
#include "workspace/glob.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

DockerIgnore rules_of(const BuildContext& context) {
  auto file = context.folder / (context.dockerfile + ".dockerignore");
  if (!fs::exists(file)) file = context.folder / ".dockerignore";
  const auto text = read_whole_file(file);
  document::require_utf8(document::lines_of(text.value_or("")), file);
  // The engine needs these two, and drops them itself if they are ignored.
  return DockerIgnore{text.value_or("") + "\n!.dockerignore\n!" + context.dockerfile};
}

void add(archive::TarWriter& tar, const tree::Found& found) {
  const auto& entry = found.entry;
  const bool is_file = entry.kind == tree::Kind::file;
  const mode_t other_type = entry.is_folder() ? S_IFDIR : S_IFLNK;
  tar.add({.path = entry.path,
           .mode = (is_file ? S_IFREG : other_type) | (entry.mode & 07777U),
           .size = is_file ? entry.size : 0,
           .target = entry.target,
           .modified = entry.modified.tv_sec});
  if (!is_file) return;
  const auto file = open_regular_at(found.folder, found.name);
  std::vector<char> buffer(std::min<std::uint64_t>(entry.size, 256 * KiB));
  for (auto left = entry.size; left > 0;) {
    const auto count = std::min<std::uint64_t>(file ? read_or_fail(file.get(), buffer) : 0, left);
    if (count == 0)
      fail(ErrorCode::io_error, in_quotes(printable(entry.path)) + " changed as it was read", "try again");
    tar.write({buffer.data(), count});
    left -= count;
  }
}

}  // namespace

DockerIgnore::DockerIgnore(std::string_view text) {
  for (const auto untrimmed : document::lines_of(text)) {
    const auto line = document::trim_blanks(untrimmed);
    if (line.empty() || untrimmed.starts_with('#')) continue;
    Pattern pattern{.parts = {}, .ignores = !line.starts_with('!')};
    const auto normal = fs::path{trim(line.substr(pattern.ignores ? 0 : 1))}.lexically_normal().string();
    for (auto part : split(normal, '/')) {
      if (part.starts_with("**") && part.size() > 2) {
        pattern.parts.emplace_back("**");
        part.remove_prefix(1);
      }
      if (!part.empty()) pattern.parts.emplace_back(part);
    }
    if (pattern.parts.empty()) continue;
    if (pattern.parts.back() == "**") pattern.parts.emplace_back("*");
    patterns_.push_back(std::move(pattern));
  }
}

// The last pattern that matches the path, or a folder above it, decides.
bool DockerIgnore::ignores(std::string_view path) const {
  for (auto index = patterns_.size(); index-- > 0;) {
    for (auto names = split(path, '/'); !names.empty(); names.pop_back()) {
      if (matches_path(patterns_[index].parts, names)) return patterns_[index].ignores;
    }
  }
  return false;
}

bool DockerIgnore::may_keep_below(std::string_view folder) const {
  const auto names = split(folder, '/');
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    if (pattern.ignores) return false;
    const auto goes_on = [](const std::string& part, std::string_view name) {
      return part != "**" && matches_name(part, name);
    };
    const auto [part, name] = std::ranges::mismatch(pattern.parts, names, goes_on);
    return part != pattern.parts.end() && (name == names.end() || *part == "**");
  });
}

BuildContext find_build_context(const fs::path& path) {
  const auto dockerfile = fs::is_directory(path) ? path / "Dockerfile" : path;
  if (!fs::is_regular_file(dockerfile)) {
    fail(ErrorCode::invalid_argument, "there is no file " + in_quotes(printable(dockerfile.string())),
         "give --build a folder that holds a Dockerfile, or the path of one");
  }
  return {fs::canonical(fs::absolute(dockerfile).parent_path()), dockerfile.filename()};
}

void write_build_context(const BuildContext& context, const fs::path& state_folder, const Sink& sink,
                         const std::stop_token& stop) {
  const auto rules = rules_of(context);
  const auto secret = fs::weakly_canonical(state_folder).lexically_relative(context.folder).string();
  const auto keep = [&](const tree::Found& found) {
    const auto& entry = found.entry;
    if (entry.kind == tree::Kind::special || entry.path == secret) return false;
    return !rules.ignores(entry.path) || (entry.is_folder() && rules.may_keep_below(entry.path));
  };
  archive::TarWriter tar{sink};
  tree::Walker walker{open_file(context.folder, O_RDONLY | O_DIRECTORY).get(), ".", {.keep = keep}};
  while (const auto found = walker.next()) {
    throw_if_cancelled(stop);
    if (!found->entry.path.empty() && !rules.ignores(found->entry.path)) add(tar, *found);
  }
  tar.finish();
}

}  // namespace sandboxctl::workspace
