#include "wire/json.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "wire/limits.h"

namespace sandboxctl::wire {
namespace {

// Done before parsing, because a parsed value takes many times the space of its text.
void check_shape(std::string_view text) {
  int depth = 0;
  std::size_t values = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
      continue;
    }
    if (letter == ']' || letter == '}') --depth;
    const bool opens = letter == '[' || letter == '{';
    if (opens && ++depth > limits::json_depth) {
      fail(ErrorCode::limit_exceeded,
           "the JSON is nested over " + std::to_string(limits::json_depth) + " deep", "flatten it");
    }
    if ((opens || letter == ',') && ++values > limits::json_values) {
      fail(ErrorCode::limit_exceeded, "the JSON has over " + std::to_string(limits::json_values) + " values",
           "send less at once");
    }
  }
}

bool holds_only_text(const Json& json) {
  return std::all_of(json.begin(), json.end(), [](const Json& item) { return item.is_string(); });
}

}  // namespace

Json parse_json(std::string_view text, ErrorCode fault_code) {
  check_shape(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    // The library's own message quotes the input, which may be sensitive.
    fail(fault_code, "the JSON is malformed at byte " + std::to_string(error.byte),
         "check its quotes and commas");
  } catch (const Json::out_of_range&) {
    fail(fault_code, "the JSON holds a number that is too large", "use a smaller one");
  }
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

void put_bytes(Json& object, const std::string& key, std::string_view bytes) {
  object[key] = bytes;
  if (!is_utf8(bytes)) object[key + "_base64"] = to_base64(bytes);
}

Fields::Fields(const Json& object, ErrorCode fault_code) : object_(&object), blame_(fault_code) {
  if (!object.is_object()) fail(fault_code, std::string{"expected a JSON object, not "} + object.type_name());
}

bool Fields::has(const std::string& key) const { return object_->contains(key) && !is_null(key); }

bool Fields::is_null(const std::string& key) const {
  return object_->contains(key) && object_->at(key).is_null();
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> all;
  for (const auto& member : object_->items()) all.push_back(member.key());
  return all;
}

void Fields::require(const std::string& key) const {
  if (!has(key)) fail(blame_, in_quotes(key) + " is missing", "add it to the JSON object");
}

const Json* Fields::find(const std::string& key) {
  asked_.push_back(key);
  return has(key) ? &object_->at(key) : nullptr;
}

void Fields::refuse(const std::string& key, const std::string& expected) const {
  fail(blame_, in_quotes(key) + " must be " + expected, "correct it, or leave it out");
}

std::string Fields::text(const std::string& key, std::string_view fallback) {
  const auto* value = find(key);
  if (value == nullptr) return std::string{fallback};
  if (!value->is_string()) refuse(key, "a string");
  return value->get<std::string>();
}

std::string Fields::bytes(const std::string& key) {
  auto plain = text(key);
  const auto exact_key = key + "_base64";
  auto exact = from_base64(text(exact_key));
  if (!exact) refuse(exact_key, "base64 with padding");
  return has(exact_key) ? std::move(*exact) : std::move(plain);
}

bool Fields::flag(const std::string& key) {
  const auto* value = find(key);
  if (value == nullptr) return false;
  if (!value->is_boolean()) refuse(key, "true or false");
  return value->get<bool>();
}

double Fields::number(const std::string& key) {
  const auto* value = find(key);
  if (value == nullptr) return 0;
  if (!value->is_number()) refuse(key, "a number");
  return value->get<double>();
}

std::int64_t Fields::integer(const std::string& key, std::int64_t least, std::int64_t maximum) {
  const auto* value = find(key);
  if (value == nullptr) return 0;
  const auto real = value->is_number() ? value->get<double>() : NAN;
  const bool is_whole = real == std::floor(real) && std::abs(real) < 0x1p63;
  if (!is_whole || value->get<std::int64_t>() < least || value->get<std::int64_t>() > maximum) {
    refuse(key, "a whole number from " + std::to_string(least) + " to " + std::to_string(maximum));
  }
  return value->get<std::int64_t>();
}

std::vector<std::string> Fields::texts(const std::string& key) {
  const auto* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_array() || !holds_only_text(*value)) refuse(key, "an array of strings");
  return value->get<std::vector<std::string>>();
}

std::map<std::string, std::string> Fields::text_map(const std::string& key) {
  const auto* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_object() || !holds_only_text(*value)) refuse(key, "an object of strings");
  return value->get<std::map<std::string, std::string>>();
}

Fields Fields::object(const std::string& key) {
  static const auto empty = Json::object();
  const auto* value = find(key);
  if (value != nullptr && !value->is_object()) refuse(key, "an object");
  return {value != nullptr ? *value : empty, blame_};
}

std::vector<Fields> Fields::objects(const std::string& key) {
  const auto* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_array()) refuse(key, "an array");
  std::vector<Fields> items;
  for (const auto& item : *value) items.emplace_back(item, blame_);
  return items;
}

void Fields::refuse_others() const {
  for (const auto& member : object_->items()) {
    if (std::ranges::find(asked_, member.key()) != asked_.end()) continue;
    fail(blame_, in_quotes(member.key().substr(0, 80)) + " is not a known field",
         "use: " + join(asked_, ", "));
  }
}

Json distribution_json(const Distribution& distribution) {
  return {{"id", distribution.id}, {"version", distribution.version}, {"like", distribution.like}};
}

Distribution read_distribution(Fields fields) {
  return {fields.text("id"), fields.text("version"), fields.texts("like")};
}

}  // namespace sandboxctl::wire
