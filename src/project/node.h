#pragma once

#include <functional>

#include "document/yaml.h"

namespace sandboxctl::project {

struct Origin {
  std::filesystem::path file;
  /// Relative paths count from this folder.
  std::filesystem::path base;
};

/// A node is a value of a project's file. It keeps its file and line when several files are merged.
struct Node {
  using Kind = document::YamlNode::Kind;

  Kind kind = Kind::null;
  std::string text{};
  std::vector<Node> items{};
  /// An item of a map has this key. If the file spelled it another way, messages use `written_key`.
  std::string key{}, written_key{};
  std::string tag{};
  std::shared_ptr<const Origin> origin{};
  std::size_t line = 1;

  /// A key with no value counts as absent.
  [[nodiscard]] const Node* find(std::string_view wanted) const;
  /// Gives the item with this key, and adds one with no value if there is none.
  Node& at(const std::string& wanted);
  [[nodiscard]] const std::string& shown_key() const { return written_key.empty() ? key : written_key; }

  /// Gives a new value that has this one's place in its file.
  [[nodiscard]] Node derive(Kind new_kind, std::string new_text = {}) const;
  /// Gives a copy that has another key.
  [[nodiscard]] Node as(const std::string& new_key) const;

  // These throw UsageError for a value of another kind. A null is an empty list or map.
  [[nodiscard]] const std::string& scalar() const;
  [[nodiscard]] const std::vector<Node>& list() const;
  [[nodiscard]] const std::vector<Node>& map() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool flag() const;

  [[nodiscard]] std::size_t bytes() const;
  void for_each_scalar(const std::function<void(Node&)>& visit);
};

Node parse_compose_yaml(std::string_view text, const Origin& origin);
/// Reads JSON that may have comments, and a comma after the last item.
Node parse_jsonc(std::string_view text, const Origin& origin);

/// Merges as Compose does: maps by key, and lists by adding, except for commands. It obeys `!reset` and
/// `!override`.
void merge(Node& base, const Node& over);

}  // namespace sandboxctl::project
