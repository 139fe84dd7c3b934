#include "wire/replies.h"

#include <cmath>

#include <sandboxctl/json.h>

#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl {
namespace {

using wire::Fields;
using wire::Json;

constexpr auto outcome_names = names<Outcome>("exited", "signaled", "timed_out", "cancelled", "detached");
constexpr auto file_type_names = names<FileType>("file", "directory", "symlink", "other");

template <typename Reader>
auto decode(std::string_view body, Reader read) {
  const auto json = wire::parse_json(body, ErrorCode::protocol_error);
  return read(Fields{json, ErrorCode::protocol_error});
}

Json exit_status_json(const Result& result) {
  Json json{{"outcome", to_string(result.outcome)},
            {"exit_code", result.exit_code},
            {"truncated", result.truncated},
            {"shell_restarted", result.shell_restarted},
            {"out_of_memory", result.out_of_memory},
            {"duration_ms", std::round(result.duration.count() * 1000) / 1000}};
  if (result.state_lost) json["state_lost"] = true;
  if (!result.background_output.empty()) json["background_output"] = result.background_output;
  for (const auto& [key, gap] : {std::pair{"stdout_gap", result.out_gap}, {"stderr_gap", result.err_gap}}) {
    if (gap) json[key] = {{"offset", gap->offset}, {"size", gap->size}};
  }
  return json;
}

Result read_exit_status(Fields fields) {
  const auto outcome = outcome_names.find(fields.text("outcome"));
  if (!outcome) fail(ErrorCode::protocol_error, "a result has no known outcome");
  return {.outcome = *outcome,
          .exit_code = static_cast<int>(fields.integer("exit_code", 0, 255)),
          .truncated = fields.flag("truncated"),
          .shell_restarted = fields.flag("shell_restarted"),
          .out_of_memory = fields.flag("out_of_memory"),
          .duration = decltype(Result::duration){fields.number("duration_ms")},
          .state_lost = fields.flag("state_lost"),
          .background_output = fields.text("background_output")};
}

Json process_json(const ProcessInfo& process) {
  return {{"id", process.id},
          {"command", process.command},
          {"has_terminal", process.has_terminal},
          {"is_attached", process.is_attached},
          {"result", process.result ? exit_status_json(*process.result) : Json()}};
}

ProcessInfo read_process(Fields fields) {
  ProcessInfo process{.id = static_cast<std::uint64_t>(fields.integer("id")),
                      .command = printable(fields.text("command")),
                      .has_terminal = fields.flag("has_terminal"),
                      .is_attached = fields.flag("is_attached")};
  if (fields.has("result")) process.result = read_exit_status(fields.object("result"));
  return process;
}

}  // namespace

std::string_view to_string(Outcome outcome) { return outcome_names.of(outcome); }

std::string Result::text(Stream stream) const {
  auto bytes = stream == Stream::out ? out : err;
  if (const auto& gap = stream == Stream::out ? out_gap : err_gap) bytes.insert(gap->offset, gap->marker());
  return bytes;
}

std::string json_quote(std::string_view text) { return wire::dump(Json(text)); }

std::string to_json(const Result& result) {
  auto json = exit_status_json(result);
  wire::put_bytes(json, "stdout", result.out);
  wire::put_bytes(json, "stderr", result.err);
  return wire::dump(json);
}

std::string to_json(const Error& error) { return wire::encode(error); }

namespace wire {

int status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return 400;
    case ErrorCode::unauthorized:
      return 401;
    case ErrorCode::permission_denied:
      return 403;
    case ErrorCode::not_found:
    case ErrorCode::no_such_process:
    case ErrorCode::unknown_user:
      return 404;
    case ErrorCode::limit_exceeded:
      return 413;
    case ErrorCode::resource_exhausted:
      return 429;
    case ErrorCode::internal:
      return 500;
    case ErrorCode::no_space:
      return 507;
    default:
      return 409;
  }
}

std::string encode(const Health& health) {
  return dump({{"status", health.ready ? "ready" : "starting"},
               {"protocol", health.protocol},
               {"workdir", health.workdir},
               {"closed_folders", health.closed_folders},
               {"foreign_mounts", health.foreign_mounts},
               {"distribution", distribution_json(health.distribution)},
               {"needs_lease", health.needs_lease},
               {"expired", health.has_expired},
               {"awaits_network_rules", health.awaits_network_rules},
               {"revision", health.revision},
               {"paused", health.is_paused},
               {"changed_files", health.has_changed_files},
               {"ttl_left_ms", health.ttl_left ? Json(health.ttl_left->count()) : Json()},
               {"last_process_id", health.last_process_id},
               {"actions", health.actions ? Json(*health.actions) : Json()}});
}

Health decode_health(std::string_view body) {
  return decode(body, [](Fields fields) {
    Health health{.ready = fields.text("status") == "ready",
                  .protocol = static_cast<int>(fields.integer("protocol", 0, INT32_MAX)),
                  .workdir = fields.text("workdir"),
                  .foreign_mounts = fields.texts("foreign_mounts"),
                  .distribution = read_distribution(fields.object("distribution")),
                  .needs_lease = fields.flag("needs_lease"),
                  .has_expired = fields.flag("expired")};
    health.awaits_network_rules = fields.flag("awaits_network_rules");
    health.closed_folders = fields.texts("closed_folders");
    if (fields.has("actions")) health.actions = static_cast<std::uint64_t>(fields.integer("actions"));
    health.revision = static_cast<int>(fields.integer("revision", 0, INT32_MAX));
    health.is_paused = fields.flag("paused");
    if (fields.has("ttl_left_ms"))
      health.ttl_left.emplace(fields.integer("ttl_left_ms", 0, limits::time_left.count()));
    health.last_process_id = static_cast<std::uint64_t>(fields.integer("last_process_id", 0, INT64_MAX / 2));
    health.has_changed_files = fields.flag("changed_files");
    return health;
  });
}

std::string encode_exit_status(const Result& result) { return dump(exit_status_json(result)); }

Result decode_exit_status(std::string_view body) { return decode(body, read_exit_status); }

std::string encode(const Error& error) {
  return dump(
      {{"error", {{"code", to_string(error.code())}, {"message", error.what()}, {"hint", error.hint()}}}});
}

Error decode_error(std::string_view body) {
  return decode(body, [](Fields fields) {
    fields.require("error");
    auto error = fields.object("error");
    return Error{error_code_named(error.text("code")), printable(error.text("message")),
                 printable(error.text("hint"))};
  });
}

std::string encode(const ProcessInfo& process) { return dump(process_json(process)); }

std::string encode(const std::vector<ProcessInfo>& processes) {
  auto items = Json::array();
  for (const auto& process : processes) items.push_back(process_json(process));
  return dump({{"processes", items}});
}

ProcessInfo decode_process(std::string_view body) { return decode(body, read_process); }

std::vector<ProcessInfo> decode_processes(std::string_view body) {
  return decode(body, [](Fields fields) {
    std::vector<ProcessInfo> processes;
    for (const auto& item : fields.objects("processes")) processes.push_back(read_process(item));
    return processes;
  });
}

std::string encode(const ProcessOutput& output) {
  Json json{{"offset", output.offset}, {"next_offset", output.next_offset()}, {"finished", output.finished}};
  put_bytes(json, "data", output.data);
  return dump(json);
}

ProcessOutput decode_process_output(std::string_view body) {
  return decode(body, [](Fields fields) {
    return ProcessOutput{.data = fields.bytes("data"),
                         .offset = static_cast<std::uint64_t>(fields.integer("offset")),
                         .finished = fields.flag("finished")};
  });
}

std::string encode(const FileInfo& file) {
  Json json{{"type", file_type_names.of(file.type)},
            {"size", file.size},
            {"mode", file.mode},
            {"uid", file.uid},
            {"gid", file.gid},
            {"modified", file.modified}};
  put_bytes(json, "name", file.name);
  if (file.type == FileType::symlink) put_bytes(json, "target", file.target);
  return dump(json);
}

FileInfo decode_file(std::string_view body) {
  return decode(body, [](Fields fields) {
    return FileInfo{.name = fields.bytes("name"),
                    .type = file_type_names.find(fields.text("type")).value_or(FileType::other),
                    .size = static_cast<std::uint64_t>(fields.integer("size")),
                    .mode = static_cast<std::uint32_t>(fields.integer("mode", 0, 07777)),
                    .uid = static_cast<std::uint32_t>(fields.integer("uid", 0, UINT32_MAX)),
                    .gid = static_cast<std::uint32_t>(fields.integer("gid", 0, UINT32_MAX)),
                    .modified = fields.integer("modified", INT64_MIN),
                    .target = fields.bytes("target")};
  });
}

}  // namespace wire
}  // namespace sandboxctl
