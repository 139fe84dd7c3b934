#include "eval/task/toml.h"

#include "document/source_file.h"
#include "eval/limits.h"
#include "eval/task/toml_library.h"

namespace sandboxctl::eval {
namespace {

wire::Json as_json(const toml::node& node, const std::filesystem::path& file, int depth) {
  if (depth > limits::nesting) {
    document::fail_at(file, node.source().begin.line,
                      "it is nested over " + std::to_string(limits::nesting) + " deep", "flatten it",
                      ErrorCode::limit_exceeded);
  }
  if (const auto* table = node.as_table()) {
    auto object = wire::Json::object();
    for (const auto& [key, value] : *table) object[std::string{key.str()}] = as_json(value, file, depth + 1);
    return object;
  }
  if (const auto* array = node.as_array()) {
    auto items = wire::Json::array();
    for (const auto& item : *array) items.push_back(as_json(item, file, depth + 1));
    return items;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  return nullptr;
}

}  // namespace

wire::Json parse_toml(std::string_view text, const std::filesystem::path& file) try {
  // toml++ recurses once for each part of a dotted key, with no limit.
  if (std::cmp_greater(std::ranges::count(text, '.'), limits::toml_dots)) {
    document::fail_at(file, 1, "it has over " + std::to_string(limits::toml_dots) + " dots",
                      "move long texts and data to files of their own", ErrorCode::limit_exceeded);
  }
  return as_json(toml::parse(text), file, 0);
} catch (const toml::parse_error& error) {
  document::fail_at(file, error.source().begin.line, std::string{error.description()}, "correct the TOML");
}

}  // namespace sandboxctl::eval
