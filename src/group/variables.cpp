#include "group/variables.h"

#include <sandboxctl/error.h>

#include "base/text.h"
#include "group/limits.h"

namespace sandboxctl::group {
namespace {

constexpr auto name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

[[noreturn]] void fail_as_unlisted(const std::string& name) {
  fail(ErrorCode::invalid_argument, "it needs the variable " + printable(name) + ", which was not listed",
       "list it with --env, or under 'env' in the catalog; for a model's key, use a policy with 'inference'");
}

class Interpolation {
 public:
  Interpolation(std::string_view text, const Environment& variables) : rest_(text), variables_(variables) {}

  // Within braces, it ends at the closing one. A branch that is not taken requires nothing.
  std::string read(int depth, bool is_taken) {
    std::string text;
    while (!rest_.empty() && (depth == 0 || rest_.front() != '}')) {
      if (!skip("$")) {
        text += rest_.front();
        rest_.remove_prefix(1);
      } else if (skip("{")) {
        text += read_braces(depth + 1, is_taken);
      } else if (const auto name = read_name(); !name.empty()) {
        text += value_of(name);
      } else {
        skip("$");
        text += '$';
      }
      if (text.size() > limits::file_bytes) refuse("grows past " + format_size(limits::file_bytes));
    }
    return text;
  }

 private:
  [[noreturn]] static void refuse(const std::string& why) {
    fail(ErrorCode::invalid_argument, "a ${...} " + why, "write $$ for a dollar that is only text");
  }

  bool skip(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string read_name() {
    if (rest_.find_first_of("0123456789") == 0) return {};
    std::string name{rest_.substr(0, rest_.find_first_not_of(name_letters))};
    rest_.remove_prefix(name.size());
    return name;
  }

  [[nodiscard]] std::string value_of(const std::string& name) const {
    return variables_.contains(name) ? variables_.at(name) : "";
  }

  std::string read_braces(int depth, bool is_taken) {
    if (depth > limits::nesting) refuse("is nested too deep");
    const auto name = read_name();
    auto value = value_of(name);
    const bool is_set = skip(":") ? !value.empty() : variables_.contains(name);
    if (skip("-")) {
      const auto fallback = read(depth, is_taken && !is_set);
      if (!is_set) value = fallback;
    } else if (skip("+")) {
      const auto replacement = read(depth, is_taken && is_set);
      value = is_set ? replacement : "";
    } else if (skip("?")) {
      read(depth, false);
      if (is_taken && !is_set) fail_as_unlisted(name);
    }
    if (name.empty() || !skip("}")) refuse("is malformed");
    return value;
  }

  std::string_view rest_;
  const Environment& variables_;
};

}  // namespace

std::string expand_whole(const std::string& value, const Environment& variables) {
  if (!value.starts_with("${") || !value.ends_with('}')) return value;
  const auto inside = value.substr(2, value.size() - 3);
  const auto name = inside.substr(0, inside.find(":-"));
  if (name.empty() || name.find_first_of(":}") != std::string::npos) return value;
  if (variables.contains(name)) return variables.at(name);
  if (name == inside) fail_as_unlisted(name);
  return inside.substr(name.size() + 2);
}

std::string interpolate(std::string_view text, const Environment& variables) {
  return Interpolation{text, variables}.read(0, true);
}

}  // namespace sandboxctl::group
