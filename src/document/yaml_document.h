#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "document/source_file.h"
#include "document/yaml.h"

namespace sandboxctl::document {

/// A key with no value, as when all its items are commented out, counts as absent.
const YamlNode* find(const YamlNode& map, const std::string& key);
/// A single item needs no brackets.
std::vector<const YamlNode*> items_of(const YamlNode& map, const std::string& key);

/// A file that is one map of keys, and the errors that name its lines.
class YamlDocument {
 public:
  YamlDocument(std::string_view text, std::filesystem::path file);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const YamlNode& top() const { return *top_; }

  [[noreturn]] void refuse(const YamlNode& node, const std::string& message, const std::string& hint) const;
  /// `key` names the value in an error.
  [[nodiscard]] const std::string& scalar(const std::string& key, const YamlNode& node) const;
  /// Refuses a key that is not one of `keys`. With `most_typos`, only one that is that close to one of them.
  void require_known(const YamlNode& map, const std::vector<std::string>& keys,
                     std::size_t most_typos = SIZE_MAX) const;
  /// Refuses any `key` but 1.
  void require_first_version(const std::string& key) const;
  /// Refuses what is not a map of `keys`, or lacks `needed`.
  void require_map(const YamlNode& node, const std::vector<std::string>& keys,
                   const std::string& needed = {}) const;

  /// Puts the file, the line and `key` before an error of `work`.
  template <typename Work>
  auto at(const YamlNode& node, const std::string& key, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      fail_at(file_, node.line, key + ": " + error.what(), error.hint(), error.code());
    }
  }

  template <typename Parser>
  auto parsed(const YamlNode& node, const std::string& key, const Parser& parse) const {
    const auto& text = scalar(key, node);
    return at(node, key, [&] { return parse(text); });
  }

  /// Leaves `value` alone if the key is absent.
  template <typename Value, typename Parser>
  void take(const YamlNode& map, const std::string& key, Value& value, const Parser& parse) const {
    if (const auto* node = find(map, key)) value = parsed(*node, key, parse);
  }

 private:
  std::filesystem::path file_;
  std::shared_ptr<const YamlNode> top_;
};

}  // namespace sandboxctl::document
