#include "workspace/build_context.h"

#include <fcntl.h>

#include <algorithm>

#include "archive/tar.h"
#include "base/alarm.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"
#include "document/lines.h"
#include "tree/walker.h"
#include "workspace/glob.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr auto added_dockerfile = ".sandboxctl.Dockerfile", ignore_file = ".dockerignore";

std::string read_ignore_rules(const BuildContext& context) {
  fs::path file = context.dockerfile.native() + ignore_file;
  if (!fs::exists(file)) file = context.folder / ignore_file;
  // A link could lead to any file of the host.
  if (context.hides && context.hides(fs::weakly_canonical(file))) return {};
  auto text = fs::is_regular_file(file) ? read_whole_file(file).value_or("") : "";
  document::require_utf8(document::lines_of(text), file);
  return text;
}

std::string as_ignore_rule(std::string_view path) {
  std::string rule = "/";
  for (const char letter : path) {
    if (contains("\\*?[", {&letter, 1})) rule += '\\';
    rule += std::isspace(static_cast<unsigned char>(letter)) != 0 ? '?' : letter;
  }
  return rule;
}

// Gives the paths that were hidden.
std::vector<std::string> walk_context(const BuildContext& context, const DockerIgnore& rules,
                                      const std::function<void(const tree::Found&)>& take,
                                      const std::stop_token& stop) {
  std::vector<std::string> hidden;
  const auto keep = [&](const tree::Found& found) {
    const auto& entry = found.entry;
    if (rules.ignores(entry.path) && !(entry.is_folder() && rules.may_keep_below(entry.path))) return false;
    if (entry.kind != tree::Kind::special && !(context.hides && context.hides(context.folder / entry.path)))
      return true;
    hidden.push_back(entry.path);
    return false;
  };
  tree::Walker walker{open_file(context.folder, O_RDONLY | O_DIRECTORY).get(), ".", {.keep = keep}};
  while (const auto found = walker.next()) {
    throw_if_cancelled(stop);
    if (!found->entry.path.empty() && !rules.ignores(found->entry.path)) take(*found);
  }
  return hidden;
}

void read_content(const tree::Found& found, const Sink& sink) {
  const auto& entry = found.entry;
  if (entry.kind != tree::Kind::file) return;
  const auto file = open_regular_at(found.folder, found.name);
  std::vector<char> buffer(std::min<std::uint64_t>(entry.size, 256 * KiB));
  for (auto left = entry.size; left > 0;) {
    const auto count = std::min<std::uint64_t>(file ? read_or_fail(file.get(), buffer) : 0, left);
    if (count == 0)
      fail(ErrorCode::io_error, in_quotes(printable(entry.path)) + " changed as it was read", "try again");
    sink({buffer.data(), count});
    left -= count;
  }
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
  read_content(found, [&](std::string_view bytes) { tar.write(bytes); });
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
  const auto folder = fs::canonical(fs::absolute(dockerfile).parent_path());
  return {folder, folder / dockerfile.filename()};
}

ContextScan scan_build_context(const BuildContext& context, const std::stop_token& stop) {
  ContextScan scan{.digest = {}, .ignore_rules = read_ignore_rules(context)};
  Sha256 digest;
  const auto take = [&](const tree::Found& found) {
    const auto& entry = found.entry;
    const auto size = entry.kind == tree::Kind::file ? entry.size : 0;
    digest.update(tree::encode({entry.kind, entry.path, entry.target, entry.mode, 0, 0, {}, size}));
    read_content(found, [&](std::string_view bytes) { digest.update(bytes); });
  };
  for (const auto& path : walk_context(context, DockerIgnore{scan.ignore_rules}, take, stop))
    scan.ignore_rules += "\n" + as_ignore_rule(path);
  scan.digest = digest.hex();
  return scan;
}

std::string dockerfile_in_archive(const BuildContext& context) {
  const bool lies_at_top = context.dockerfile.parent_path() == context.folder &&
                           context.dockerfile_text.empty() && !is_symlink(context.dockerfile);
  return lies_at_top ? context.dockerfile.filename().string() : added_dockerfile;
}

void write_build_context(const BuildContext& context, const std::map<std::string, std::string>& more_files,
                         const Sink& sink, const std::stop_token& stop) {
  const auto name = dockerfile_in_archive(context);
  const auto rules = read_ignore_rules(context);
  auto files = more_files;
  if (name == added_dockerfile) {
    files[name] = context.dockerfile_text.empty() ? read_whole_file(context.dockerfile).value_or("")
                                                  : context.dockerfile_text;
    files[ignore_file] =
        rules + "\n" + name + (exists(context.folder / ignore_file) ? "" : "\n.dockerignore");
  }
  archive::TarWriter tar{sink};
  const auto take = [&](const tree::Found& found) {
    if (!files.contains(found.entry.path)) add(tar, found);
  };
  // The engine needs these two, and drops them itself if they are ignored.
  walk_context(context, DockerIgnore{rules + "\n!.dockerignore\n!" + name}, take, stop);
  for (const auto& [path, content] : files) {
    tar.add({.path = path, .size = content.size(), .modified = 0});
    tar.write(content);
  }
  tar.finish();
}

}  // namespace sandboxctl::workspace
