#include "workspace/start/outer_patterns.h"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/environment.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/glob.h"
#include "workspace/ignore.h"
#include "workspace/mounts.h"
#include "workspace/start/file_copies.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

struct PatternFile {
  std::string text;
  /// The mounted folder, from where the file's patterns count.
  std::string prefix;
};

// Gives each place in `parts` at which a match can stand after the names of `prefix`.
std::set<std::size_t> places_after(const std::vector<std::string_view>& parts, std::string_view prefix) {
  std::set<std::size_t> places{0};
  for (const auto name : split(prefix, '/')) {
    std::set<std::size_t> next;
    for (auto place : places) {
      for (; place < parts.size() && parts[place] == "**"; ++place) next.insert(place);
      if (place < parts.size() && matches_name(std::string{parts[place]}, name)) next.insert(place + 1);
    }
    places = std::move(next);
  }
  return places;
}

std::vector<std::string> patterns_below(std::string_view pattern, std::string_view prefix) {
  const std::string slash = pattern.ends_with('/') ? "/" : "";
  const auto path = pattern.substr(0, pattern.size() - slash.size());
  if (prefix.empty() || !contains(path, "/")) return {std::string{pattern}};
  const auto parts = split(path.substr(path.starts_with('/') ? 1 : 0), '/');
  std::vector<std::string> patterns;
  for (const auto place : places_after(parts, prefix)) {
    std::string rest;
    for (auto at = place; at < parts.size(); ++at) rest.append("/").append(parts[at]);
    if (!rest.empty()) patterns.push_back(rest + slash);
  }
  return patterns;
}

enum class PatternSyntax { ignore, attributes };

std::string lines_below(const PatternFile& file, PatternSyntax syntax) {
  const bool is_ignore = syntax == PatternSyntax::ignore;
  std::string text;
  for (auto line : split(without_bom(file.text), '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!is_ignore) line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t start = line.starts_with(is_ignore ? '!' : '"') ? 1 : 0;
    const auto end =
        is_ignore ? line.size() : std::min(line.find_first_of(start == 1 ? "\"" : " \t", 1), line.size());
    for (const auto& pattern : patterns_below(line.substr(start, end - start), file.prefix)) {
      text.append(line.substr(0, start)).append(pattern).append(line.substr(end)).append("\n");
    }
  }
  return text;
}

fs::path users_pattern_file(const GitSettings::Setting* setting, const std::string& usual_name) {
  const auto home = variable("HOME").value_or("");
  if (setting == nullptr)
    return variable("XDG_CONFIG_HOME").value_or(home + "/.config") + "/git/" + usual_name;
  return setting->value.starts_with("~/") ? home + setting->value.substr(1) : setting->value;
}

// An agent that wrote the repository's config could name any file of the user's, and would be shown it.
std::string read_users_patterns(const GitSource& source, const std::string& key,
                                const std::string& usual_name, std::vector<std::string>& warnings) {
  const auto* setting = source.settings.find(key);
  if (setting != nullptr && setting->value.empty()) return {};
  const auto named = users_pattern_file(setting, usual_name);
  const auto path = (source.top / named).lexically_normal();
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  if (named.is_absolute() && (setting == nullptr || !setting->is_local))
    return read_whole_file(path).value_or("");
  if (is_within(path, source.top)) {
    return read_below(open_file(source.top, O_PATH).get(), path.lexically_relative(source.top).native())
        .value_or("");
  }
  warnings.push_back("git in the sandbox does not get " + path.string() +
                     ", which a repository names as its " + key + "; name it in your global config instead");
  return {};
}

// Those that rank lowest come first.
void add_files_above(std::vector<PatternFile>& files, const GitSource& source, const std::string& prefix,
                     const std::string& name) {
  if (prefix.empty()) return;
  const auto top = open_file(source.top, O_PATH);
  std::string folder;
  for (const auto part : split(prefix, '/')) {
    files.push_back({read_below(top.get(), child_path(folder, name)).value_or(""),
                     prefix.substr(folder.empty() ? 0 : folder.size() + 1)});
    folder = child_path(folder, part);
  }
}

bool is_folder_ignored(const std::vector<PatternFile>& files) {
  // By how many folders each is above the mounted one.
  std::map<std::size_t, bool> verdicts;
  for (const auto& file : files) {
    if (file.prefix.empty()) continue;
    const IgnoreFile rules{file.text};
    std::size_t height = 0;
    for (auto path = file.prefix; !path.empty(); path = parent_path(path), ++height) {
      if (const auto verdict = rules.verdict(path, true)) verdicts[height] = *verdict;
    }
  }
  return std::ranges::any_of(verdicts, [](auto& verdict) { return verdict.second; });
}

}  // namespace

OuterPatterns::OuterPatterns(const GitSource& source, const std::string& prefix) {
  const auto info = [&](const std::string& name) {
    return PatternFile{read_below(source.common_folder.get(), "info/" + name).value_or(""), prefix};
  };
  std::vector<PatternFile> files{
      {read_users_patterns(source, "core.excludesfile", "ignore", warnings), prefix}, info("exclude")};
  add_files_above(files, source, prefix, ".gitignore");
  for (const auto& file : files) excludes += lines_below(file, PatternSyntax::ignore);
  ignore_the_folder = is_folder_ignored(files);

  files = {{read_users_patterns(source, "core.attributesfile", "attributes", warnings), prefix}};
  add_files_above(files, source, prefix, ".gitattributes");
  for (const auto& file : files) attributes += lines_below(file, PatternSyntax::attributes);
  overriding_attributes = lines_below(info("attributes"), PatternSyntax::attributes);
}

}  // namespace sandboxctl::workspace
