#include "wire/requests.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::wire {
namespace {

constexpr auto fault_code = ErrorCode::invalid_argument;

Json json_of(TerminalSize size) { return {{"rows", size.rows}, {"columns", size.columns}}; }

TerminalSize read_size(Fields& fields) {
  fields.require("rows");
  fields.require("columns");
  return {static_cast<std::uint16_t>(fields.integer("rows", 0, UINT16_MAX)),
          static_cast<std::uint16_t>(fields.integer("columns", 0, UINT16_MAX))};
}

void read_program(Fields& fields, CommandRequest& request) {
  if (request.kind == CommandKind::shell) {
    fields.require("command");
    request.line = fields.text("command");
    request.session = fields.text("session", request.session);
    return;
  }
  fields.require("argv");
  request.argv = fields.texts("argv");
  request.user = fields.text("user");
  request.cwd = fields.text("cwd");
  request.env = fields.text_map("env");
}

void read_streams(Fields& fields, CommandRequest& request, Delivery delivery) {
  if (delivery == Delivery::collected) {
    request.input = fields.bytes("stdin");
    request.has_input = !request.input.empty();
    const auto cap = fields.integer("max_output", 0, limits::collected_output);
    if (fields.has("max_output")) request.max_output = static_cast<std::size_t>(cap);
    return;
  }
  request.has_input = delivery == Delivery::background || fields.flag("has_stdin");
  request.log_output = delivery == Delivery::background && fields.flag("log_output");
  auto terminal = fields.object("terminal");
  if (!fields.has("terminal")) return;
  request.terminal = read_size(terminal);
  request.terminal_type = terminal.text("type", request.terminal_type);
  terminal.refuse_others();
}

}  // namespace

void validate_text(std::string_view text, std::string_view what) {
  if (text.find('\0') != std::string_view::npos || !is_utf8(text)) {
    fail(fault_code, std::string{what} + " holds a NUL or bytes that are not UTF-8",
         R"(pass such bytes as stdin or in a file, or spell them for bash as $'\xff')");
  }
}

void validate_environment(const Environment& env) {
  for (const auto& [name, value] : env) {
    validate_text(name, "a variable's name");
    if (name.empty() || contains(name, "=")) {
      fail(fault_code, in_quotes(name) + " is not a variable's name", "a name is not empty and has no '='");
    }
    validate_text(value, "the variable " + name);
  }
}

void validate_name(std::string_view name, std::string_view what) {
  const auto is_letter = [](unsigned char letter) { return letter < 128 && std::isalnum(letter) != 0; };
  const auto is_allowed = [&](char letter) { return is_letter(letter) || contains("_.-", {&letter, 1}); };
  if (name.empty() || name.size() > 63 || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed)) {
    fail(fault_code, in_quotes(printable(name.substr(0, 80))) + " is not a valid " + std::string{what},
         "use up to 63 letters, digits, '_', '.' and '-', starting with a letter or digit");
  }
}

void validate(const CommandRequest& request) {
  validate_text(request.line, "the command");
  validate_name(request.session, "session name");
  if (request.kind == CommandKind::exec && request.argv.empty()) {
    fail(fault_code, "there is no program to run", "give the program, then its arguments");
  }
  for (const auto& argument : request.argv) validate_text(argument, "an argument");
  validate_text(request.user, "the user");
  validate_text(request.cwd, "the working folder");
  validate_text(request.terminal_type, "the terminal's type");
  validate_environment(request.env);
  if (request.detachable && !request.terminal)
    fail(fault_code, "only a command on a terminal is detachable",
         "give it one, or start it in the background");
  if (request.timeout && (request.timeout->count() <= 0 || *request.timeout > limits::timeout)) {
    fail(fault_code, "the timeout must be from 1 ms to a year", "for no limit, give none");
  }
}

std::string encode(const CommandRequest& request, Delivery delivery) {
  auto json =
      request.kind == CommandKind::shell
          ? Json{{"command", request.line}, {"session", request.session}}
          : Json{{"argv", request.argv}, {"user", request.user}, {"cwd", request.cwd}, {"env", request.env}};
  json["timeout_ms"] = request.timeout ? Json(request.timeout->count()) : Json();
  json["sensitive"] = request.sensitive;
  if (request.after_limit) json["after_limit"] = true;
  if (request.detachable) json["detachable"] = true;
  if (delivery == Delivery::streamed) json["has_stdin"] = request.has_input;
  if (delivery == Delivery::background) json["log_output"] = request.log_output;
  if (request.terminal) {
    json["terminal"] = json_of(*request.terminal);
    json["terminal"]["type"] = request.terminal_type;
  }
  auto text = dump(json);
  if (text.size() > limits::json_bytes) {
    fail(ErrorCode::limit_exceeded, "the command is larger than " + format_size(limits::json_bytes),
         "pass large data as stdin or as a file");
  }
  return text;
}

CommandRequest decode_command(std::string_view body, CommandKind kind, Delivery delivery) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  CommandRequest request{.kind = kind};
  read_program(fields, request);
  read_streams(fields, request, delivery);
  request.sensitive = fields.flag("sensitive");
  if (delivery == Delivery::streamed) request.after_limit = fields.flag("after_limit");
  if (delivery == Delivery::streamed) request.detachable = fields.flag("detachable");

  const std::chrono::milliseconds timeout{fields.integer("timeout_ms", 1, limits::timeout.count())};
  if (fields.has("timeout_ms")) {
    request.timeout = timeout;
  } else if (!fields.is_null("timeout_ms") && delivery != Delivery::background) {
    request.timeout = default_timeout;
  }
  fields.refuse_others();
  validate(request);
  return request;
}

CommandRequest decode_microbots_command(std::string_view body) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  fields.require("message");
  CommandRequest request{.line = fields.text("message"), .timeout = default_timeout};
  validate(request);
  return request;
}

std::string excerpt(const CommandRequest& request, std::size_t shown) {
  if (request.sensitive) return "[sensitive]";
  auto text = request.line.substr(0, shown + 1);
  for (const auto& argument : request.argv) {
    if (text.size() <= shown) text.append(text.empty() ? "" : " ").append(argument, 0, shown + 1);
  }
  if (text.size() > shown) text.replace(shown, std::string::npos, "...");
  return text;
}

std::string describe(const CommandRequest& request) {
  auto text = excerpt(request, 200);
  std::ranges::replace(text, '\n', ' ');
  return printable(text);
}

std::string encode(TerminalSize size) { return dump(json_of(size)); }

TerminalSize decode_terminal_size(std::string_view body) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  const auto size = read_size(fields);
  fields.refuse_others();
  return size;
}

std::string encode(const AttachRequest& request) {
  auto json = json_of(request.size);
  json["id"] = request.id;
  return dump(json);
}

AttachRequest decode_attach(std::string_view body) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  const AttachRequest request{static_cast<std::uint64_t>(fields.integer("id")), read_size(fields)};
  fields.refuse_others();
  return request;
}

std::string encode_time_left(std::optional<std::chrono::milliseconds> left) {
  return dump({{"left_ms", left ? Json(left->count()) : Json()}});
}

std::optional<std::chrono::milliseconds> decode_time_left(std::string_view body) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  const std::chrono::milliseconds left{fields.integer("left_ms", 0, limits::time_left.count())};
  fields.refuse_others();
  return fields.has("left_ms") ? std::optional{left} : std::nullopt;
}

std::string encode_signal(int number) { return dump({{"signal", number}}); }

int decode_signal(std::string_view body) {
  const auto json = parse_json(body, fault_code);
  Fields fields{json, fault_code};
  fields.require("signal");
  const auto number = fields.integer("signal", 1, 64);
  fields.refuse_others();
  return static_cast<int>(number);
}

}  // namespace sandboxctl::wire
