#include "document/variables.h"

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/text.h"

namespace sandboxctl::document {
namespace {

constexpr auto variable_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr std::size_t longest_expansion = 1 * MiB;
constexpr int deepest_expansion = 32;

class Interpolation {
 public:
  Interpolation(std::string_view text, const Lookup& lookup, const std::string& how_to_set)
      : rest_(text), lookup_(lookup), how_to_set_(how_to_set) {}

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
        text += is_taken ? lookup_(name, IfUnset::is_empty).value_or("") : "";
      } else {
        skip("$");
        text += '$';
      }
      if (text.size() > longest_expansion) refuse("grows past " + format_size(longest_expansion));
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
    std::string name{rest_.substr(0, rest_.find_first_not_of(variable_letters))};
    rest_.remove_prefix(name.size());
    return name;
  }

  [[nodiscard]] IfUnset next_operator() const {
    if (rest_.starts_with('?')) return IfUnset::fails;
    return rest_.starts_with('}') ? IfUnset::is_empty : IfUnset::has_default;
  }

  std::string read_braces(int depth, bool is_taken) {
    if (depth > deepest_expansion) refuse("is nested too deep");
    const auto name = read_name();
    const bool needs_text = skip(":");
    const auto found = is_taken && !name.empty() ? lookup_(name, next_operator()) : std::nullopt;
    auto value = found.value_or("");
    const bool is_set = needs_text ? !value.empty() : found.has_value();
    if (skip("-")) {
      const auto fallback = read(depth, is_taken && !is_set);
      if (!is_set) value = fallback;
    } else if (skip("+")) {
      const auto replacement = read(depth, is_taken && is_set);
      value = is_set ? replacement : "";
    } else if (skip("?")) {
      const auto why = read(depth, false);
      if (is_taken && !is_set)
        fail(ErrorCode::invalid_argument,
             "it needs the variable " + name + (why.empty() ? "" : ": " + printable(why.substr(0, 200))),
             how_to_set_);
    }
    if (name.empty() || !skip("}")) refuse("is malformed");
    return value;
  }

  std::string_view rest_;
  const Lookup& lookup_;
  const std::string& how_to_set_;
};

}  // namespace

std::string interpolate(std::string_view text, const Lookup& lookup, const std::string& how_to_set) {
  return Interpolation{text, lookup, how_to_set}.read(0, true);
}

}  // namespace sandboxctl::document
