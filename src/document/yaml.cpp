#include "document/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"

namespace sandboxctl::document {
namespace {

using Kind = YamlNode::Kind;
using Node = std::shared_ptr<const YamlNode>;

constexpr std::size_t deepest = 32;
// Each use of an alias counts as all that it stands for, so a small file cannot swell.
constexpr std::size_t max_bytes = 4 * MiB;

std::string text_of(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

class Reader {
 public:
  Reader(std::string_view text, const std::filesystem::path& file, const std::vector<std::string>& tags)
      : text_(text), file_(file), tags_(tags) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Node read_document() {
    advance();
    if (advance() == YAML_STREAM_END_EVENT) return std::make_shared<YamlNode>();
    advance();
    auto top = read_node(0);
    advance();
    if (advance() != YAML_STREAM_END_EVENT) refuse("a second document starts here", "remove the '---'");
    return top;
  }

 private:
  [[noreturn]] void refuse(const std::string& message, const std::string& hint) const {
    fail_at(file_, event_.start_mark.line + 1, message, hint);
  }

  [[noreturn]] void refuse_no_break_space(std::size_t index) const {
    fail_at(file_, index + 1, "this line has a no-break space, which YAML does not take for a space",
            "type its spaces again");
  }

  void refuse_pasted_line(std::size_t index) const {
    const auto lines = lines_of(text_);
    if (index >= lines.size() || trim(lines[index]).starts_with('#')) return;
    if (contains(lines[index], no_break_space)) refuse_no_break_space(index);
    if (trim(lines[index]).starts_with("```"))
      fail_at(file_, index + 1, "this line is a Markdown fence, which is not YAML",
              "remove the lines of ```");
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::string problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n') + 1;
      fail_at(file_, static_cast<std::size_t>(line), problem, "save the file as UTF-8");
    }
    for (const auto& mark : {parser_.problem_mark, parser_.context_mark}) refuse_pasted_line(mark.line);
    fail_at(file_, parser_.problem_mark.line + 1, "this is not YAML: " + problem,
            "indent with spaces, not tabs, and quote a value that holds ': ' or starts with a symbol");
  }

  void count(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > max_bytes) refuse("the file stands for over " + format_size(max_bytes), "use fewer aliases");
  }

  Node read_alias() {
    const auto found = anchors_.find(text_of(event_.data.alias.anchor));
    if (found == anchors_.end()) refuse("this alias has no anchor", "quote a value that starts with '*'");
    count(found->second.bytes);
    return found->second.node;
  }

  Node read_node(std::size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return read_alias();
    if (depth > deepest) refuse("it is nested over " + std::to_string(deepest) + " deep", "flatten it");
    const auto bytes_before = bytes_;
    const auto node = std::make_shared<YamlNode>();
    node->line = event_.start_mark.line + 1;
    const bool is_map = event_.type == YAML_MAPPING_START_EVENT;
    // The three kinds of event all start with the anchor and the tag.
    const auto anchor = text_of(event_.data.scalar.anchor);
    if (const auto tag = text_of(event_.data.scalar.tag); tag.starts_with('!')) {
      if (std::ranges::count(tags_, tag) == 0)
        refuse("YAML reads " + in_quotes(tag) + " as a tag", "quote a value that starts with '!'");
      node->tag = tag;
    }
    if (event_.type == YAML_SCALAR_EVENT) {
      read_scalar(*node);
    } else {
      node->kind = is_map ? Kind::map : Kind::list;
      while (advance() != (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        node->items.push_back(read_node(depth + 1));
      }
    }
    if (is_map) {
      check_keys(*node);
      merge(*node);
    }
    count(node->text.size() + 16);
    if (!anchor.empty()) anchors_[anchor] = {node, bytes_ - bytes_before};
    return node;
  }

  void read_scalar(YamlNode& node) const {
    const auto& scalar = event_.data.scalar;
    node.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    if (scalar.style == YAML_PLAIN_SCALAR_STYLE) {
      node.text = std::string{node.text.starts_with(no_break_space) ? node.text : trim_blanks(node.text)};
      // One that stands for indentation, or for the space after `key:` or `-`, changes the structure.
      const auto before = node.text.substr(0, node.text.find(no_break_space));
      if (before != node.text &&
          (before.empty() || before == "-" || (before.ends_with(':') && !contains(before, " "))))
        refuse_no_break_space(event_.start_mark.line);
    }
    const bool spells_null = node.text.empty() || node.text == "~" || lower_case(node.text) == "null";
    node.is_plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node.kind = spells_null && node.is_plain ? Kind::null : Kind::scalar;
  }

  void check_keys(const YamlNode& map) const {
    std::set<std::string_view> seen;
    for (std::size_t at = 0; at < map.items.size(); at += 2) {
      const auto& key = *map.items[at];
      if (key.text.empty())
        fail_at(file_, key.line, "a key is not a name", "quote a value that starts with '{'");
      if (!seen.insert(key.text).second)
        fail_at(file_, key.line, in_quotes(key.text) + " is given twice", "keep one");
    }
  }

  // `<<: *other` adds the keys that the map lacks. Of several maps, the first to have a key wins.
  void merge(YamlNode& map) const {
    Node merged;
    std::set<std::string> keys;
    const auto add_from = [&](const std::vector<Node>& items) {
      for (std::size_t at = 0; at < items.size(); at += 2) {
        if (items[at]->text == "<<") {
          merged = items[at + 1];
        } else if (keys.insert(items[at]->text).second) {
          map.items.insert(map.items.end(), {items[at], items[at + 1]});
        }
      }
    };
    add_from(std::exchange(map.items, {}));
    if (!merged) return;
    for (const auto& other : merged->kind == Kind::list ? merged->items : std::vector{merged}) {
      if (other->kind != Kind::map)
        fail_at(file_, other->line, "'<<' takes only maps", "write '<<: *ANCHOR'");
      add_from(other->items);
    }
  }

  struct Anchored {
    Node node;
    std::size_t bytes = 0;
  };

  std::string text_;
  const std::filesystem::path& file_;
  const std::vector<std::string>& tags_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchored> anchors_;
  std::size_t bytes_ = 0;
};

}  // namespace

Node parse_yaml(std::string_view text, const std::filesystem::path& file,
                const std::vector<std::string>& tags) {
  return Reader{text, file, tags}.read_document();
}

}  // namespace sandboxctl::document
