#include "protocol.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include <sandboxctl/sandboxctl.h>

namespace sandboxctl::mcp {
namespace {

using Json = nlohmann::json;

// The first has no handshake: each request names it.
constexpr std::array<std::string_view, 5> versions{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                                   "2024-11-05"};

enum class Fault { parse = -32700, request = -32600, method = -32601, parameters = -32602, version = -32022 };

constexpr auto tools_text = R"json([
    {"name": "shell",
     "description": "Runs a command or a script in a persistent bash, which keeps its folder and variables. There is no terminal and no stdin. Long output loses its middle. Start a server with & and its output in a file.",
     "inputSchema": {"type": "object", "additionalProperties": false, "required": ["command"], "properties": {
       "command": {"type": "string"},
       "timeout": {"type": "number", "minimum": 0.001, "maximum": 86400, "description": "Seconds until it is stopped"}}}},
    {"name": "read_file",
     "description": "Reads a text file. A long one comes in parts, and each says where the next starts.",
     "annotations": {"readOnlyHint": true},
     "inputSchema": {"type": "object", "additionalProperties": false, "required": ["path"], "properties": {
       "path": {"type": "string", "description": "A relative path counts from where the shell first started"},
       "first_line": {"type": "integer", "minimum": 1, "maximum": 1000000000},
       "line_count": {"type": "integer", "minimum": 1, "maximum": 1000000000}}}},
    {"name": "write_file",
     "description": "Creates or replaces a text file, and makes its folders.",
     "inputSchema": {"type": "object", "additionalProperties": false, "required": ["path", "content"], "properties": {
       "path": {"type": "string", "description": "A relative path counts from where the shell first started"},
       "content": {"type": "string"}}}},
    {"name": "diff",
     "description": "Shows your changes to the user's files, as a patch.",
     "annotations": {"readOnlyHint": true},
     "inputSchema": {"type": "object", "additionalProperties": false, "required": [], "properties": {
       "paths": {"type": "array", "items": {"type": "string"}, "description": "Only these files and folders, as the patch names them"},
       "since": {"type": "string", "description": "Show only what has changed since this checkpoint"}}}},
    {"name": "checkpoint",
     "description": "Saves all files and the shell's state, so that you can return to them. It saves no running process.",
     "inputSchema": {"type": "object", "additionalProperties": false, "required": [], "properties": {
       "label": {"type": "string", "description": "Letters, digits, '_', '.' and '-'. The default is a number."},
       "workspace": {"type": "boolean", "description": "Save only the user's files"}}}},
    {"name": "checkpoints",
     "description": "Lists the checkpoints, with the oldest first.",
     "annotations": {"readOnlyHint": true},
     "inputSchema": {"type": "object", "additionalProperties": false, "required": [], "properties": {}}},
    {"name": "rollback",
     "description": "Returns to a checkpoint, and ends all processes. It first saves what it replaces, so it can be undone.",
     "inputSchema": {"type": "object", "additionalProperties": false, "required": [], "properties": {
       "label": {"type": "string", "description": "The default is the latest checkpoint"}}}},
    {"name": "fork",
     "description": "Starts a copy of the sandbox, to try something beside it. The user gets a fork's changes only by asking for them.",
     "inputSchema": {"type": "object", "additionalProperties": false, "required": [], "properties": {
       "from": {"type": "string", "description": "Start from this checkpoint"},
       "name": {"type": "string", "description": "The end of the fork's name"}}}}
  ])json";

const Json& tool_definitions() {
  static const auto tools = [] {
    auto all = Json::parse(tools_text);
    for (auto& tool : all)
      tool["inputSchema"]["properties"]["sandbox"] = {
          {"type", "string"}, {"description", "A fork to work in, in place of the first sandbox"}};
    return all;
  }();
  return tools;
}

std::string line_with(const std::string& id, const std::string& key, const Json& value) {
  return R"({"jsonrpc":"2.0","id":)" + id + ",\"" + key +
         "\":" + value.dump(-1, ' ', false, Json::error_handler_t::replace) + "}";
}

std::string result_line(const std::string& id, Json result) {
  result["resultType"] = "complete";
  return line_with(id, "result", result);
}

std::string error_line(const std::string& id, Fault fault, const std::string& message,
                       const Json& data = {}) {
  Json error{{"code", fault}, {"message", message}};
  if (!data.is_null()) error["data"] = data;
  return line_with(id, "error", error);
}

const Json& member(const Json& object, const std::string& key) {
  static const Json none;
  return object.contains(key) ? object.at(key) : none;
}

bool fits(const Json& value, const Json& schema) {
  const auto& type = schema.at("type");
  if (type == "string") return value.is_string();
  if (type == "boolean") return value.is_boolean();
  if (type == "array") return value.is_array() && std::ranges::all_of(value, &Json::is_string);
  return (type == "integer" ? value.is_number_integer() : value.is_number()) &&
         value.get<double>() >= schema.at("minimum").get<double>() &&
         value.get<double>() <= schema.at("maximum").get<double>();
}

// Gives nothing if all is well.
std::string fault_in(const Json& arguments, const Json& schema) {
  const auto& properties = schema.at("properties");
  for (const auto& [name, value] : arguments.items()) {
    if (!properties.contains(name))
      return "This tool has no argument " + json_quote(name.substr(0, 100)) + ".";
    if (!value.is_null() && !fits(value, properties.at(name)))
      return name + " must fit " + properties.at(name).dump();
  }
  for (const auto& name : schema.at("required")) {
    if (member(arguments, name).is_null()) return "The argument " + name.dump() + " is missing.";
  }
  return {};
}

ToolCall call_of(const std::string& tool, const Json& arguments) {
  ToolCall call{.tool = tool};
  const auto take = [&](const char* name, auto& target) {
    if (const auto& value = member(arguments, name); !value.is_null()) value.get_to(target);
  };
  double seconds = 0;
  take("command", call.command);
  take("path", call.path);
  take("content", call.content);
  take("paths", call.paths);
  take("first_line", call.first_line);
  take("line_count", call.line_count);
  take("timeout", seconds);
  for (const auto* name : {"label", "since", "from"}) take(name, call.label);
  take("sandbox", call.sandbox);
  take("name", call.name);
  take("workspace", call.workspace);
  if (seconds > 0)
    call.timeout = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{seconds});
  return call;
}

Incoming read_call(const std::string& id, const Json& parameters) {
  const auto& arguments = member(parameters, "arguments");
  for (const auto& tool : tool_definitions()) {
    if (tool.at("name") != member(parameters, "name") || !(arguments.is_object() || arguments.is_null()))
      continue;
    // The model sees a tool's error, and can mend its call. It may never see the protocol's.
    if (const auto fault = fault_in(arguments, tool.at("inputSchema")); !fault.empty())
      return {.reply = tool_reply_line(id, {fault, true})};
    return {.id = id, .call = call_of(tool.at("name"), arguments)};
  }
  return {.reply =
              error_line(id, Fault::parameters, "name a tool of tools/list, with an object of arguments")};
}

bool is_known(const Json& version) {
  return version.is_string() && std::ranges::count(versions, version.get<std::string>()) > 0;
}

std::string answer(const std::string& id, const std::string& method, const Json& parameters,
                   const std::string& instructions) {
  const Json server{{"name", "sandboxctl"}, {"version", version()}};
  Json result{{"capabilities", {{"tools", Json::object()}}}, {"instructions", instructions}};
  const Json never_cached{{"ttlMs", 0}, {"cacheScope", "private"}};
  if (method == "initialize") {
    const auto& wanted = member(parameters, "protocolVersion");
    result["protocolVersion"] = is_known(wanted) && wanted != Json(versions[0]) ? wanted : Json(versions[1]);
    result["serverInfo"] = server;
  } else if (method == "server/discover") {
    result.update(never_cached);
    result["supportedVersions"] = versions;
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = server;
  } else if (method == "tools/list") {
    result = never_cached;
    result["tools"] = tool_definitions();
  } else if (method == "ping") {
    // Older clients refuse any member here.
    return line_with(id, "result", Json::object());
  } else {
    return error_line(id, Fault::method, "this server has only tools");
  }
  return result_line(id, std::move(result));
}

bool is_id(const Json& value) { return value.is_string() || value.is_number(); }

// Past these limits a value is too costly to build.
Json parse_within_limits(std::string_view line) {
  int values = 0;
  const auto check = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > 32 || ++values > 200'000) throw std::length_error{"it has over 32 levels or 200,000 values"};
    return true;
  };
  return Json::parse(line, check);
}

}  // namespace

Incoming read_message(std::string_view line, const std::string& instructions) {
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) return {};
  Json message;
  try {
    message = parse_within_limits(line);
  } catch (const std::exception& error) {
    return {.reply = error_line("null", Fault::parse, std::string{error.what()}.substr(0, 200))};
  }
  const auto& method = member(message, "method");
  const auto& parameters = member(message, "params");
  if (method.is_string() && !message.contains("id")) {
    return {.id = member(parameters, "requestId").dump(), .cancels = method == "notifications/cancelled"};
  }
  const auto id = is_id(member(message, "id")) ? message.at("id").dump() : "null";
  if (!method.is_string() || id == "null")
    return {.reply = error_line(id, Fault::request, "send one object on each line, with a method and an id")};

  const auto& wanted = member(member(parameters, "_meta"), "io.modelcontextprotocol/protocolVersion");
  if (!wanted.is_null() && !is_known(wanted)) {
    return {.reply = error_line(id, Fault::version, "that version is unknown",
                                {{"supported", versions}, {"requested", wanted}})};
  }
  if (method == "tools/call") return read_call(id, parameters);
  return {.reply = answer(id, method, parameters, instructions)};
}

std::string tool_reply_line(const std::string& id, const ToolReply& reply) {
  return result_line(id, {{"content", Json::array({{{"type", "text"}, {"text", reply.text}}})},
                          {"isError", reply.is_error}});
}

std::string too_long_line() {
  return error_line("null", Fault::request, "the message is over " + format_size(longest_message));
}

}  // namespace sandboxctl::mcp
