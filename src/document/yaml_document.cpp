#include "document/yaml_document.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "document/source_file.h"

namespace sandboxctl::document {
namespace {

using Kind = YamlNode::Kind;

}  // namespace

YamlDocument::YamlDocument(std::string_view text, std::filesystem::path file)
    : file_(std::move(file)), top_(parse_yaml(text, file_)) {
  if (top_->kind != Kind::map && top_->kind != Kind::null) {
    refuse(*top_, "the file is not a map of keys", "write lines of the form 'key: value'");
  }
}

void YamlDocument::refuse(const YamlNode& node, const std::string& message, const std::string& hint) const {
  fail_at(file_, node.line, message, hint);
}

const std::string& YamlDocument::scalar(const std::string& key, const YamlNode& node) const {
  if (node.kind == Kind::scalar) return node.text;
  refuse(node, in_quotes(key) + (node.kind == Kind::null ? " has no value" : " takes a single value here"),
         "write '' for an empty one, and quote one that holds ': ' or starts with '[' or '{'");
}

void YamlDocument::require_known(const YamlNode& map, const std::vector<std::string>& keys,
                                 std::size_t max_typos) const {
  for (std::size_t at = 0; at < map.items.size(); at += 2) {
    const auto& key = *map.items[at];
    if (std::ranges::count(keys, key.text) > 0) continue;
    const auto distance = [&](const std::string& known) {
      return edit_distance(lower_case(key.text), known);
    };
    const auto nearest = std::ranges::min(keys, {}, distance);
    if (distance(nearest) > max_typos) continue;
    refuse(key, "unknown key " + in_quotes(key.text) + "; the nearest is " + in_quotes(nearest),
           "use one of: " + join(keys, ", "));
  }
}

void YamlDocument::require_first_version(const std::string& key) const {
  if (const auto* version = find(*top_, key); version != nullptr && version->text != "1") {
    refuse(*version, "this sandboxctl reads version 1", "use a newer sandboxctl, or write '" + key + ": 1'");
  }
}

void YamlDocument::require_map(const YamlNode& node, const std::vector<std::string>& keys,
                               const std::string& needed) const {
  if (node.kind != Kind::map) refuse(node, "this must be a map of keys", "use these: " + join(keys, ", "));
  require_known(node, keys);
  if (!needed.empty() && find(node, needed) == nullptr)
    refuse(node, in_quotes(needed) + " is missing", "add it");
}

std::vector<const YamlNode*> items_of(const YamlNode& map, const std::string& key) {
  const auto* node = find(map, key);
  if (node == nullptr) return {};
  if (node->kind != Kind::list) return {node};
  std::vector<const YamlNode*> all(node->items.size());
  std::ranges::transform(node->items, all.begin(), [](const auto& item) { return item.get(); });
  return all;
}

const YamlNode* find(const YamlNode& map, const std::string& key) {
  for (std::size_t at = 0; at < map.items.size(); at += 2) {
    if (map.items[at]->text == key && map.items[at + 1]->kind != Kind::null) return map.items[at + 1].get();
  }
  return nullptr;
}

}  // namespace sandboxctl::document
