#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// This is the only module that uses libyaml.
namespace sandboxctl::document {

/// A scalar is its text as written, so that `no`, `010` and `3.10` stay what the user typed.
struct YamlNode {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::size_t line = 1;
  std::string text{};
  /// A map's keys and values alternate. An alias shares its anchor's node.
  std::vector<std::shared_ptr<const YamlNode>> items{};
  std::string tag{};
  /// A plain scalar has no quotes, so other readers may take it for a number.
  bool is_plain = false;
};

/// Reads one document, whose keys must be scalars and unique. `file` appears in errors. Any tag but those in
/// `tags` is refused.
std::shared_ptr<const YamlNode> parse_yaml(std::string_view text, const std::filesystem::path& file,
                                           const std::vector<std::string>& tags = {});

}  // namespace sandboxctl::document
