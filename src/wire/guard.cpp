#include "wire/guard.h"

#include "wire/json.h"
#include "wire/requests.h"

namespace sandboxctl::wire {

std::string encode(const Guard& guard) {
  Json json{{"env", guard.env}, {"files", guard.files}};
  if (const auto& wanted = guard.confinement) {
    json["confinement"] = {
        {"strict", wanted->is_strict}, {"read_only", wanted->read_only}, {"read_write", wanted->read_write}};
  }
  return dump(json);
}

Guard decode_guard(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::invalid_argument);
  Fields fields{json, ErrorCode::invalid_argument};
  fields.require("files");
  Guard guard{fields.text_map("env"), fields.text_map("files")};
  if (fields.has("confinement")) {
    auto wanted = fields.object("confinement");
    guard.confinement = {wanted.flag("strict"), wanted.texts("read_only"), wanted.texts("read_write")};
  }
  validate_environment(guard.env);
  for (const auto& file : guard.files) validate_name(file.first, "file name");
  return guard;
}

std::string encode(const Enforcement& enforcement) {
  return dump({{"landlock_abi", enforcement.landlock_abi}, {"shortfalls", enforcement.shortfalls}});
}

Enforcement decode_enforcement(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return {static_cast<int>(fields.integer("landlock_abi", 0, INT32_MAX)), fields.texts("shortfalls")};
}

std::string encode(const News& news) {
  return dump(news.command ? Json{{"command", *news.command}} : Json::object()) + "\n";
}

News decode_news(std::string_view line) {
  const auto json = parse_json(line, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return fields.has("command") ? News{fields.text("command")} : News{};
}

}  // namespace sandboxctl::wire
