#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl::workspace {

/// Holds the caller's git config, from every file that git reads. Reading it runs no program that it names.
class GitSettings {
 public:
  struct Setting {
    std::string key, value;
    /// The setting comes from a repository, where an agent may once have written it.
    bool is_local = false;
    std::filesystem::path file{};
  };

  /// Throws if git is missing, or a file is malformed.
  static GitSettings of_git_folder(const std::filesystem::path& git_folder);
  static GitSettings in_folder(const std::filesystem::path& folder);

  /// Gives the settings in the order in which git reads them, so later ones win.
  [[nodiscard]] const std::vector<Setting>& all() const { return all_; }
  /// Gives the setting in effect, or null. The section and name of `key` must be in lower case.
  [[nodiscard]] const Setting* find(std::string_view key) const;
  [[nodiscard]] std::string value(std::string_view key) const;

 private:
  GitSettings(const std::filesystem::path& folder, const std::vector<std::string>& options);

  std::vector<Setting> all_;
};

}  // namespace sandboxctl::workspace
