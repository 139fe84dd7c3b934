#include "project/node.h"

#include <algorithm>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"
#include "wire/json.h"

namespace sandboxctl::project {
namespace {

// Compose turns a plain value into a number or a switch, and that back into text, so `3.10` gives 3.1.
std::string as_compose_prints(const std::string& text) {
  if (is_among(text, "True TRUE False FALSE")) return lower_case(text);
  if (text.empty() || text.find_first_not_of("0123456789.") != std::string::npos) return text;
  if (text.size() > 1 && text.size() < 20 && text.starts_with('0') &&
      text.find_first_of(".89") == std::string::npos)
    return std::to_string(std::stoull(text, nullptr, 8));
  if (std::ranges::count(text, '.') != 1 || text.starts_with('.')) return text;
  const auto last = text.find_last_not_of('0');
  return text.substr(0, text[last] == '.' ? last : last + 1);
}

Node from_yaml(const document::YamlNode& yaml, const std::shared_ptr<const Origin>& origin) {
  Node node{.kind = yaml.kind, .text = yaml.text, .tag = yaml.tag, .origin = origin, .line = yaml.line};
  const bool is_map = yaml.kind == Node::Kind::map;
  for (std::size_t at = is_map ? 1 : 0; at < yaml.items.size(); at += is_map ? 2 : 1) {
    auto& item = node.items.emplace_back(from_yaml(*yaml.items[at], origin));
    if (!is_map) continue;
    item.key = yaml.items[at - 1]->text;
    item.line = yaml.items[at - 1]->line;
    if (item.kind != Node::Kind::map || !is_among(item.key, "environment args")) continue;
    for (std::size_t one = 0; one < item.items.size(); ++one) {
      if (yaml.items[at]->items[2 * one + 1]->is_plain)
        item.items[one].text = as_compose_prints(item.items[one].text);
    }
  }
  return node;
}

// Gives the index after the string or comment that starts at `at`, or else the next index.
std::size_t end_of_token(const std::string& text, std::size_t at) {
  if (text.compare(at, 2, "//") == 0) return std::min(text.find('\n', at), text.size());
  if (text.compare(at, 2, "/*") == 0 && text.find("*/", at + 2) != std::string::npos)
    return text.find("*/", at + 2) + 2;
  if (text[at] != '"') return at + 1;
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

// Every line keeps its number. Each string is written anew, since YAML lacks JSON's pairs of surrogates.
std::string as_plain_json(const std::string& text) {
  std::string plain;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = end_of_token(text, at);
    auto token = text.substr(at, end - at);
    if (token.size() > 1 && token.front() == '/') token.assign(std::ranges::count(token, '\n'), '\n');
    if (token.starts_with('"') && wire::Json::accept(token)) token = wire::dump(wire::Json::parse(token));
    if (const auto last = token == "}" || token == "]" ? plain.find_last_not_of(" \n") : std::string::npos;
        last != std::string::npos && plain[last] == ',')
      plain[last] = ' ';
    plain += token == "\t" ? " " : token;
  }
  return plain;
}

void require_json(const std::string& text, const std::filesystem::path& file) try {
  std::ignore = wire::Json::parse(text, [](int /*depth*/, auto /*event*/, auto& /*value*/) { return false; });
} catch (const wire::Json::parse_error& error) {
  const auto before = std::string_view{text}.substr(0, std::max<std::size_t>(error.byte, 1) - 1);
  document::fail_at(file, static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1, "this is not JSON",
                    "look for a missing comma, quote or bracket, here or on the line before");
} catch (const wire::Json::exception&) {
  document::fail_at(file, 1, "a number is out of range", "write a smaller one");
}

void require_kind(const Node& node, Node::Kind kind, const char* name) {
  if (node.kind == kind || (node.kind == Node::Kind::null && kind != Node::Kind::scalar)) return;
  fail(ErrorCode::invalid_argument, std::string{"this must be "} + name, "see the format's specification");
}

}  // namespace

const Node* Node::find(std::string_view wanted) const {
  const auto found = std::ranges::find(items, wanted, &Node::key);
  return found == items.end() || found->kind == Kind::null ? nullptr : &*found;
}

Node& Node::at(const std::string& wanted) {
  if (kind == Kind::null) kind = Kind::map;
  const auto found = std::ranges::find(items, wanted, &Node::key);
  return found != items.end() ? *found
                              : items.emplace_back(Node{.key = wanted, .origin = origin, .line = line});
}

Node Node::derive(Kind new_kind, std::string new_text) const {
  return {new_kind, std::move(new_text), {}, key, written_key, tag, origin, line};
}

Node Node::as(const std::string& new_key) const {
  auto copy = *this;
  copy.written_key = shown_key();
  copy.key = new_key;
  return copy;
}

const std::string& Node::scalar() const {
  require_kind(*this, Kind::scalar, "a single value");
  return text;
}

const std::vector<Node>& Node::list() const {
  require_kind(*this, Kind::list, "a list");
  return items;
}

const std::vector<Node>& Node::map() const {
  require_kind(*this, Kind::map, "a map");
  return items;
}

std::vector<std::string> Node::texts() const {
  if (kind == Kind::scalar) return {text};
  std::vector<std::string> all(list().size());
  std::ranges::transform(items, all.begin(), &Node::scalar);
  return all;
}

bool Node::flag() const { return document::parse_switch(scalar()); }

std::size_t Node::bytes() const {
  auto total = 32 + key.size() + text.size();
  for (const auto& item : items) total += item.bytes();
  return total;
}

void Node::for_each_scalar(const std::function<void(Node&)>& visit) {
  if (kind == Kind::scalar) visit(*this);
  for (auto& item : items) item.for_each_scalar(visit);
}

Node parse_compose_yaml(std::string_view text, const Origin& origin) {
  return from_yaml(*document::parse_yaml(text, origin.file, {"!reset", "!override"}),
                   std::make_shared<Origin>(origin));
}

// Plain JSON is also YAML, whose reader knows each value's line.
Node parse_jsonc(std::string_view text, const Origin& origin) {
  const auto lines = document::lines_of(text);
  const auto plain = as_plain_json(join({lines.begin(), lines.end()}, "\n"));
  document::require_utf8(document::lines_of(plain), origin.file);
  require_json(plain, origin.file);
  return from_yaml(*document::parse_yaml(plain, origin.file), std::make_shared<Origin>(origin));
}

void merge(Node& base, const Node& over) {
  if (over.kind == Node::Kind::null && !base.items.empty()) return;
  const bool is_command = over.key == "command" || over.key == "entrypoint" || over.key == "test";
  if (over.kind == Node::Kind::list && base.kind == Node::Kind::list && !is_command && over.tag.empty()) {
    base.items.insert(base.items.end(), over.items.begin(), over.items.end());
    return;
  }
  if (over.kind != Node::Kind::map) {
    base = over;
    return;
  }
  if (base.kind != Node::Kind::map || !over.tag.empty()) base = over.derive(Node::Kind::map);
  for (const auto& item : over.items) {
    if (item.tag == "!reset") {
      std::erase_if(base.items, [&](const Node& one) { return one.key == item.key; });
    } else {
      merge(base.at(item.key), item);
    }
  }
}

}  // namespace sandboxctl::project
