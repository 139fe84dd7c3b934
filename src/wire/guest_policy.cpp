#include "wire/guest_policy.h"

#include "wire/json.h"
#include "wire/requests.h"

namespace sandboxctl::wire {
namespace {

Json json_of(const NamePorts& answer) {
  Json json{{"name", answer.name}, {"ports", Json::array()}};
  for (const auto port : answer.ports) json["ports"].push_back({{"port", port}});
  return json;
}

NamePorts read_name_ports(Fields& fields) {
  NamePorts answer{fields.text("name")};
  for (auto& one : fields.objects("ports"))
    answer.ports.push_back(static_cast<std::uint16_t>(one.integer("port", 0, UINT16_MAX)));
  return answer;
}

}  // namespace

std::string encode(const GuestPolicy& guest_policy) {
  Json json{{"env", guest_policy.env}, {"files", guest_policy.files}, {"mounts", guest_policy.mounts}};
  for (const auto& [name, ports] : guest_policy.tcp_ports)
    json["tcp_ports"].push_back(json_of({name, ports}));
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
  guest_policy.mounts = fields.texts("mounts");
  for (auto& one : fields.objects("tcp_ports")) {
    auto [name, ports] = read_name_ports(one);
    guest_policy.tcp_ports[name] = std::move(ports);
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
  using enum EgressEvent::Kind;
  if (event.kind == client) return dump({{"client", event.client}, {"to", event.text}}) + "\n";
  if (event.kind == end) return dump({{"client", event.client}, {"bytes", event.bytes}}) + "\n";
  if (event.kind == refused) return dump({{"refused", event.text}}) + "\n";
  return dump({{event.kind == command ? "command" : "lookup", event.text}}) + "\n";
}

EgressEvent decode_egress_event(std::string_view line) {
  using enum EgressEvent::Kind;
  const auto json = parse_json(line, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  if (fields.has("command")) return {command, fields.text("command")};
  if (fields.has("lookup")) return {lookup, fields.text("lookup")};
  if (fields.has("refused")) return {refused, fields.text("refused")};
  return {fields.has("bytes") ? end : client, fields.text("to"),
          static_cast<std::uint64_t>(fields.integer("client")),
          static_cast<std::uint64_t>(fields.integer("bytes"))};
}

std::string encode(const NamePorts& answer) { return dump(json_of(answer)) + "\n"; }

NamePorts decode_name_ports(std::string_view line) {
  const auto json = parse_json(line, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return read_name_ports(fields);
}

}  // namespace sandboxctl::wire
