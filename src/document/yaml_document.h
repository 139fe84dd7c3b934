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
/// Gives the list at `key`. A single value counts as a list of one item.
std::vector<const YamlNode*> items_of(const YamlNode& map, const std::string& key);

/// Holds a YAML file that is one map of keys, and throws errors that name its lines.
class YamlDocument {
 public:
  YamlDocument(std::string_view text, std::filesystem::path file);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const YamlNode& top() const { return *top_; }

  [[noreturn]] void refuse(const YamlNode& node, const std::string& message, const std::string& hint) const;
  /// `key` names the value in an error.
  [[nodiscard]] const std::string& scalar(const std::string& key, const YamlNode& node) const;
  /// Refuses a key that is not in `keys`. With `max_typos`, it refuses only a key within that edit distance
  /// of a known key.
  void require_known(const YamlNode& map, const std::vector<std::string>& keys,
                     std::size_t max_typos = SIZE_MAX) const;
  /// Refuses the document if the version at `key` is present and is not 1.
  void require_first_version(const std::string& key) const;
  /// Refuses a node that is not a map, has a key outside `keys`, or lacks the key `needed`.
  void require_map(const YamlNode& node, const std::vector<std::string>& keys,
                   const std::string& needed = {}) const;

  /// Runs `work`, and prefixes any error from it with the file, the line and `key`.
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
