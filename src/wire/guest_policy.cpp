#include "wire/guest_policy.h"

#include "wire/json.h"
#include "wire/requests.h"

namespace sandboxctl::wire {

std::string encode(const GuestPolicy& guest_policy) {
  Json json{{"env", guest_policy.env}, {"files", guest_policy.files}};
  if (const auto& wanted = guest_policy.confinement) {
    json["confinement"] = {
        {"strict", wanted->is_strict}, {"read_only", wanted->read_only}, {"read_write", wanted->read_write}};
  }
  return dump(json);
}

GuestPolicy decode_guest_policy(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::invalid_argument);
  Fields fields{json, ErrorCode::invalid_argument};
  fields.require("files");
  GuestPolicy guest_policy{fields.text_map("env"), fields.text_map("files")};
  if (fields.has("confinement")) {
    auto wanted = fields.object("confinement");
    guest_policy.confinement = {wanted.flag("strict"), wanted.texts("read_only"), wanted.texts("read_write")};
  }
  validate_environment(guest_policy.env);
  for (const auto& file : guest_policy.files) validate_name(file.first, "file name");
  return guest_policy;
}

std::string encode(const Enforcement& enforcement) {
  return dump({{"landlock_abi", enforcement.landlock_abi}, {"shortfalls", enforcement.shortfalls}});
}

Enforcement decode_enforcement(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return {static_cast<int>(fields.integer("landlock_abi", 0, INT32_MAX)), fields.texts("shortfalls")};
}

std::string encode(const EgressEvent& event) {
  return dump(event.command ? Json{{"command", *event.command}} : Json::object()) + "\n";
}

EgressEvent decode_egress_event(std::string_view line) {
  const auto json = parse_json(line, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return fields.has("command") ? EgressEvent{fields.text("command")} : EgressEvent{};
}

}  // namespace sandboxctl::wire
