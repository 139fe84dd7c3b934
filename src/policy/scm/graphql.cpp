#include "policy/scm/graphql.h"

#include <map>
#include <optional>
#include <set>

#include "base/text.h"
#include "policy/limits.h"

namespace sandboxctl::policy {
namespace {

using wire::Json;
using Tokens = std::vector<std::string_view>;

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

[[noreturn]] void refuse_graphql(const std::string& why, ErrorCode code = ErrorCode::invalid_argument) {
  fail(code, "the GraphQL " + why);
}

std::size_t string_length(std::string_view text) {
  if (text.starts_with(R"(""")")) refuse_graphql("has a block string; pass the text as a variable");
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  refuse_graphql("has a string that does not end");
}

// Lexers differ on what else ends a line.
std::size_t comment_length(std::string_view text) {
  const auto comment = text.substr(0, text.find('\n'));
  for (const char letter : comment.substr(0, comment.size() - (comment.ends_with('\r') ? 1 : 0))) {
    if ((letter < ' ' && letter != '\t') || letter > '~')
      refuse_graphql("has a comment that is not plain ASCII");
  }
  return comment.size();
}

// Strings and numbers are those of JSON, and are checked as that.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("...")) return 3;
  if (text[0] == '"') return string_length(text);
  if (contains("!$():=@[]{}", text.substr(0, 1))) return 1;
  const bool is_number = contains("-0123456789", text.substr(0, 1));
  const auto end = is_number ? text.find_first_not_of(std::string{name_letters} + "+-.")
                             : text.find_first_not_of(name_letters);
  if (end == 0) refuse_graphql("has a stray character");
  return std::min(end, text.size());
}

Tokens tokenise(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    if (contains(" \t\r\n,", text.substr(0, 1))) {
      text.remove_prefix(1);
    } else if (text[0] == '#') {
      text.remove_prefix(comment_length(text));
    } else {
      const auto token = tokens.emplace_back(text.substr(0, token_length(text)));
      if (contains("\"-0123456789", token.substr(0, 1)) && !Json::accept(token))
        refuse_graphql("has a malformed string or number");
      text.remove_prefix(token.size());
    }
  }
  return tokens;
}

// The first pass only finds the definitions. The second reads the operation, and each fragment where it is
// used.
class GraphParser {
 public:
  GraphParser(std::string_view document, Json variables)
      : tokens_(tokenise(document)), variables_(std::move(variables)) {}

  GraphOperation parse() {
    std::optional<std::pair<std::string, std::size_t>> operation;
    while (at_ < tokens_.size()) {
      if (skip("fragment")) {
        define_fragment();
      } else if (operation) {
        refuse_graphql("has more than one operation");
      } else {
        auto type = operation_head();
        operation = {std::move(type), at_};
      }
      std::vector<GraphField> unused;
      selections(unused, 0);
    }
    if (!operation) refuse_graphql("has no operation");
    GraphOperation parsed{operation->first};
    at_ = operation->second;
    is_expanding_ = true;
    field_count_ = 0;
    selections(parsed.fields, 0);
    return parsed;
  }

 private:
  // Fragments and variables can make a short text stand for a great deal.
  void spend(std::size_t work) {
    work_ += work;
    if (work_ > 16 * limits::api_body) refuse_graphql("expands to too much", ErrorCode::limit_exceeded);
  }

  static void check_depth(int depth) {
    if (depth <= limits::graphql_depth) return;
    refuse_graphql("is nested over " + std::to_string(limits::graphql_depth) + " deep",
                   ErrorCode::limit_exceeded);
  }

  [[nodiscard]] std::string_view peek() const { return at_ < tokens_.size() ? tokens_[at_] : ""; }

  std::string_view next() {
    if (at_ == tokens_.size()) refuse_graphql("ends too soon");
    spend(tokens_[at_].size() + 16);
    return tokens_[at_++];
  }

  bool skip(std::string_view token) { return peek() == token && !next().empty(); }

  void expect(std::string_view token) {
    if (next() != token) refuse_graphql("lacks a " + in_quotes(token));
  }

  std::string name() {
    const auto token = next();
    if (!contains(name_letters.substr(0, name_letters.find('0')), token.substr(0, 1)))
      refuse_graphql("lacks a name");
    return std::string{token};
  }

  void define_fragment() {
    auto own_name = name();
    expect("on");
    name();
    directives();
    if (!fragments_.emplace(std::move(own_name), at_).second) refuse_graphql("defines a fragment twice");
  }

  std::string operation_head() {
    if (peek() == "{") return "query";
    auto type = name();
    if (type != "query" && type != "mutation" && type != "subscription")
      refuse_graphql("is not an operation");
    if (peek() != "{" && peek() != "(" && peek() != "@") name();
    if (skip("(")) {
      while (!skip(")")) define_variable();
    }
    directives();
    return type;
  }

  void define_variable() {
    expect("$");
    const auto own_name = name();
    if (declared_.contains(own_name)) refuse_graphql("defines a variable twice");
    expect(":");
    while (skip("[")) continue;
    name();
    while (skip("!") || skip("]")) continue;
    if (skip("=")) variables_.emplace(own_name, value(0));
    directives();
    declared_[own_name] = variables_.contains(own_name) ? wire::dump(variables_[own_name]).size() : 0;
  }

  Json variable_value(const std::string& own_name) {
    if (!is_expanding_) return {};
    if (!declared_.contains(own_name)) refuse_graphql("uses a variable that it does not define");
    spend(declared_[own_name] * 4);
    return variables_.value(own_name, Json{});
  }

  Json members(std::string_view end, int depth) {
    auto object = Json::object();
    while (!skip(end)) {
      const auto key = name();
      expect(":");
      if (!object.emplace(key, value(depth + 1)).second) refuse_graphql("gives " + in_quotes(key) + " twice");
    }
    return object;
  }

  Json value(int depth) {
    check_depth(depth);
    if (skip("$")) return variable_value(name());
    if (skip("{")) return members("}", depth);
    if (!skip("[")) return Json::accept(peek()) ? Json::parse(next()) : Json(name());
    auto list = Json::array();
    while (!skip("]")) list.push_back(value(depth + 1));
    return list;
  }

  Json arguments() { return skip("(") ? members(")", 0) : Json::object(); }

  void directives() {
    while (skip("@")) {
      name();
      arguments();
    }
  }

  void fragment(std::vector<GraphField>& fields, int depth) {
    if (peek() == "{" || peek() == "@" || (skip("on") && !name().empty())) {
      directives();
      selections(fields, depth + 1);
      return;
    }
    const auto used = fragments_.find(name());
    directives();
    if (!is_expanding_) return;
    if (used == fragments_.end()) refuse_graphql("uses a fragment that it does not define");
    const auto resume_at = std::exchange(at_, used->second);
    selections(fields, depth + 1);
    at_ = resume_at;
  }

  void selections(std::vector<GraphField>& fields, int depth) {
    check_depth(depth);
    expect("{");
    if (peek() == "}") refuse_graphql("selects nothing");
    while (!skip("}")) {
      if (++field_count_ > limits::graphql_fields)
        refuse_graphql("has over " + std::to_string(limits::graphql_fields) + " fields",
                       ErrorCode::limit_exceeded);
      if (skip("...")) {
        fragment(fields, depth);
        continue;
      }
      GraphField field{name()};
      if (skip(":")) field.name = name();
      field.arguments = arguments();
      directives();
      if (peek() == "{") selections(field.fields, depth + 1);
      fields.push_back(std::move(field));
    }
  }

  Tokens tokens_;
  Json variables_;
  std::size_t at_ = 0, field_count_ = 0, work_ = 0;
  bool is_expanding_ = false;
  /// Where each one's selections start.
  std::map<std::string, std::size_t> fragments_;
  /// The size of each one's value.
  std::map<std::string, std::size_t> declared_;
};

}  // namespace

GraphOperation parse_graphql(std::string_view document, const Json& variables) {
  if (!variables.is_object() && !variables.is_null()) refuse_graphql("variables are not an object");
  return GraphParser{document, variables.is_null() ? Json::object() : variables}.parse();
}

}  // namespace sandboxctl::policy
