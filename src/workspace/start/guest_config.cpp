#include "workspace/start/guest_config.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/environment.h"
#include "base/text.h"
#include "wire/config.h"
#include "workspace/git_config.h"
#include "workspace/glob.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::array identity_keys{"user.name",    "user.email",     "author.name",
                                   "author.email", "committer.name", "committer.email"};
constexpr std::array line_end_keys{"core.autocrlf", "core.eol", "core.safecrlf"};

constexpr std::array work_tree_keys{
    "core.filemode",   "core.symlinks",   "core.ignorecase",       "core.precomposeunicode",
    "core.quotepath",  "core.whitespace", "core.commentchar",      "core.checkstat",
    "core.trustctime", "status.*",        "diff.ignoresubmodules", "diff.renames",
    "merge.ff",        "pull.ff",         "merge.conflictstyle",   "pull.rebase"};

constexpr std::array whole_repository_keys{"core.sparsecheckout",
                                           "core.sparsecheckoutcone",
                                           "index.sparse",
                                           "extensions.partialclone",
                                           "remote.*.url",
                                           "remote.*.pushurl",
                                           "remote.*.fetch",
                                           "remote.*.push",
                                           "remote.*.tagopt",
                                           "remote.*.promisor",
                                           "remote.pushdefault",
                                           "remote.*.partialclonefilter",
                                           "branch.*.remote",
                                           "branch.*.merge",
                                           "branch.*.rebase",
                                           "branch.*.pushremote",
                                           "submodule.*.url",
                                           "submodule.*.active",
                                           "submodule.*.ignore",
                                           "submodule.*.branch",
                                           "submodule.active",
                                           "push.default",
                                           "lfs.url"};

bool is_among_keys(const std::string& key, const auto& patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) { return matches_name(pattern, key); });
}

class ConfigText {
 public:
  void set(std::string_view key, std::string_view value) {
    const auto first = key.find('.');
    const auto last = key.rfind('.');
    const auto subsection =
        first == last ? "" : " " + quoted_for_git(key.substr(first + 1, last - first - 1));
    const auto heading = "[" + std::string{key.substr(0, first)} + subsection + "]\n";
    if (heading != heading_) text_ += heading_ = heading;
    text_.append("\t").append(key.substr(last + 1)).append(" = ").append(quoted_for_git(value)).append("\n");
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_, heading_;
};

// The variables win, as they do in git. An author alone also serves as the committer.
void set_identity(ConfigText& config, const GitSettings& settings) {
  std::map<std::string, std::string> values;
  for (const auto* key : identity_keys) values[key] = settings.value(key);
  const auto set_identity = [&](const std::string& field, const char* author, const char* committer) {
    auto& user = values["user." + field];
    if (user.empty()) user = variable(author).value_or("");
    for (const auto& [role, name] : {std::pair{"author.", author}, std::pair{"committer.", committer}}) {
      if (const auto value = variable(name)) values[role + field] = *value == user ? "" : *value;
    }
  };
  if (values["user.email"].empty()) values["user.email"] = variable("EMAIL").value_or("");
  set_identity("name", "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME");
  set_identity("email", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL");
  for (const auto& [key, value] : values) {
    if (!value.empty()) config.set(key, value);
  }
}

// Git prefers a `process` that the image has configured to these.
void set_lfs_filter(ConfigText& config, const GitSettings& settings) {
  if (settings.value("filter.lfs.clean").empty() && settings.value("filter.lfs.process").empty()) return;
  for (const std::string step : {"clean", "smudge"}) {
    config.set("filter.lfs." + step, join({"if command -v git-lfs >/dev/null; then git-lfs ", step,
                                           " -- %f; else ", wire::server_path, " lfs-", step, "; fi"},
                                          ""));
  }
  config.set("filter.lfs.required", "true");
}

// A token may also stand in a URL's query. The transport `ext` is a command.
void set_without_secrets(ConfigText& config, const GitSettings::Setting& setting) {
  if (setting.value.starts_with("ext::")) return;
  auto value = without_logins(setting.value);
  if (contains(value, "://")) value.resize(std::min(value.find('?'), value.size()));
  config.set(without_logins(setting.key), value);
}

}  // namespace

std::string repository_config(const GitSource& source, bool is_subfolder) {
  ConfigText config;
  const bool sha256 = source.own_value("extensions.objectformat") == "sha256";
  config.set("core.repositoryformatversion", sha256 || source.is_partial_clone() ? "1" : "0");
  config.set("core.bare", "false");
  // The index's cache is for another path, which git would warn of.
  config.set("core.untrackedCache", "false");
  config.set("core.attributesFile", std::string{".git/"} + outer_attributes_file);
  for (const auto* key : line_end_keys) {
    if (const auto* setting = source.settings.find(key)) config.set(key, setting->value);
  }
  for (const auto& setting : source.settings.all()) {
    const bool is_wanted = is_among_keys(setting.key, work_tree_keys) ||
                           (!is_subfolder && is_among_keys(setting.key, whole_repository_keys));
    if (is_wanted && source.holds(setting)) set_without_secrets(config, setting);
  }
  if (sha256) config.set("extensions.objectformat", "sha256");
  set_identity(config, source.settings);
  set_lfs_filter(config, source.settings);
  return config.text();
}

std::string default_config(const GitSettings& settings) {
  ConfigText config;
  for (const auto& setting : settings.all()) {
    if (!setting.is_local && is_among_keys(setting.key, line_end_keys))
      config.set(setting.key, setting.value);
  }
  set_identity(config, settings);
  set_lfs_filter(config, settings);
  return config.text();
}

}  // namespace sandboxctl::workspace
