#include "state/record.h"

#include <algorithm>

#include "wire/json.h"

namespace sandboxctl::state {

NLOHMANN_JSON_SERIALIZE_ENUM(GroupVolume::Kind, {{GroupVolume::Kind::external, "external"},
                                                 {GroupVolume::Kind::kept, "kept"},
                                                 {GroupVolume::Kind::shared, "shared"},
                                                 {GroupVolume::Kind::workspace, "workspace"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GroupVolume, kind, key, target, read_only, starts_empty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServiceOptions, group, is_sidecar, volumes, tmpfs, hostname, folders,
                                   agent_volumes, dropped_capabilities, forbids_new_privileges)

namespace {

using wire::Fields;
using wire::Json;

constexpr int record_format = 3;
constexpr auto fault_code = ErrorCode::io_error;

Json mounts_json(const std::vector<Mount>& mounts) {
  auto items = Json::array();
  for (const auto& mount : mounts) {
    items.push_back({{"host", mount.host}, {"guest", mount.guest}, {"mode", to_string(mount.mode)}});
  }
  return items;
}

std::vector<Mount> read_mounts(Fields& fields) {
  std::vector<Mount> mounts;
  for (auto& item : fields.objects("mounts")) {
    mounts.push_back({item.text("host"), item.text("guest"), parse_mount_mode(item.text("mode"))});
  }
  return mounts;
}

Json tool_json(const Tool& tool) {
  Json json{{"name", tool.name},          {"description", tool.description},
            {"usage", tool.usage},        {"files", Json::array()},
            {"uninstall", Json::array()}, {"uninstall_packages", Json::array()}};
  for (const auto& file : tool.files) json["files"].push_back(file.destination);
  for (const auto& [id, list] : tool.uninstall) json["uninstall"].push_back({{"id", id}, {"list", list}});
  for (const auto& [id, list] : tool.uninstall_packages)
    json["uninstall_packages"].push_back({{"id", id}, {"list", list}});
  return json;
}

Tool read_tool(Fields& fields) {
  Tool tool{
      .name = fields.text("name"), .description = fields.text("description"), .usage = fields.text("usage")};
  for (const auto& path : fields.texts("files")) tool.files.push_back({.destination = path});
  for (auto& one : fields.objects("uninstall")) tool.uninstall[one.text("id")] = one.texts("list");
  for (auto& one : fields.objects("uninstall_packages"))
    tool.uninstall_packages[one.text("id")] = one.texts("list");
  return tool;
}

Json spec_json(const Spec& spec) {
  Json json{{"image", spec.image},
            {"name", spec.name},
            {"mounts", mounts_json(spec.mounts)},
            {"workdir", spec.workdir},
            {"labels", spec.labels},
            {"network", spec.network},
            {"publish", Json::array()},
            {"route", to_string(spec.route)},
            {"run_entrypoint", spec.run_entrypoint},
            {"tools", Json::array()},
            {"sudo", spec.sudo},
            {"root", spec.root},
            {"cap_add", spec.cap_add},
            {"runtime", spec.runtime},
            {"pids", spec.pids},
            {"start_timeout_ms", spec.start_timeout.count()},
            {"source_files", spec.source_files},
            {"pull_secrets", spec.pull_secrets},
            {"node_selector", spec.node_selector},
            {"tolerations", spec.tolerations},
            {"durable", spec.durable},
            {"discard_work", spec.discard_work},
            {"plain_env", spec.plain_env}};
  for (const auto& port : spec.publish)
    json["publish"].push_back({{"guest", port.guest}, {"local", port.local}});
  for (const auto& tool : spec.tools) json["tools"].push_back(tool_json(tool));
  if (!spec.allow_hosts.empty()) json["allow_hosts"] = spec.allow_hosts;
  if (!spec.show_secrets.empty()) json["show_secrets"] = spec.show_secrets;
  if (spec.ttl) json["ttl_ms"] = spec.ttl->count();
  if (spec.idle_timeout) json["idle_timeout_ms"] = spec.idle_timeout->count();
  if (spec.cpus) json["cpus"] = *spec.cpus;
  if (spec.memory) json["memory"] = *spec.memory;
  if (spec.shm_size) json["shm_size"] = *spec.shm_size;
  return json;
}

template <typename Integer>
Integer read_integer(Fields& fields, const std::string& key) {
  return static_cast<Integer>(fields.integer(key));
}

Spec read_spec(Fields fields) {
  Spec spec{.image = fields.text("image"),
            .name = fields.text("name"),
            .mounts = read_mounts(fields),
            .workdir = fields.text("workdir"),
            .labels = fields.text_map("labels"),
            .network = fields.text("network"),
            .route = parse_route(fields.text("route")),
            .run_entrypoint = fields.flag("run_entrypoint"),
            .sudo = fields.flag("sudo"),
            .root = fields.flag("root"),
            .cap_add = fields.texts("cap_add"),
            .runtime = fields.text("runtime"),
            .pids = read_integer<std::uint32_t>(fields, "pids"),
            .durable = fields.flag("durable"),
            .start_timeout = read_integer<std::chrono::milliseconds>(fields, "start_timeout_ms"),
            .pull_secrets = fields.texts("pull_secrets"),
            .node_selector = fields.text_map("node_selector"),
            .tolerations = fields.texts("tolerations"),
            .discard_work = fields.flag("discard_work"),
            .plain_env = fields.flag("plain_env"),
            .allow_hosts = fields.texts("allow_hosts"),
            .show_secrets = fields.texts("show_secrets")};
  for (auto& port : fields.objects("publish")) {
    spec.publish.push_back(
        {read_integer<std::uint16_t>(port, "guest"), read_integer<std::uint16_t>(port, "local")});
  }
  for (const auto& file : fields.texts("source_files")) spec.source_files.emplace_back(file);
  for (auto& tool : fields.objects("tools")) spec.tools.push_back(read_tool(tool));
  if (fields.has("ttl_ms")) spec.ttl.emplace(fields.integer("ttl_ms"));
  if (fields.has("idle_timeout_ms")) spec.idle_timeout.emplace(fields.integer("idle_timeout_ms"));
  if (fields.has("cpus")) spec.cpus = fields.number("cpus");
  if (fields.has("memory")) spec.memory = fields.integer("memory");
  if (fields.has("shm_size")) spec.shm_size = fields.integer("shm_size");
  return spec;
}

}  // namespace

std::string ServiceOptions::name_of(const GroupVolume& volume) const {
  if (volume.kind == GroupVolume::Kind::external) return volume.key;
  return (volume.kind == GroupVolume::Kind::workspace ? "sandboxctl-" : "sandboxctl-group-") + group + "-" +
         volume.key;
}

std::vector<std::string> ServiceOptions::mount_points() const {
  std::vector<std::string> points(volumes.size());
  std::ranges::transform(volumes, points.begin(), &GroupVolume::target);
  for (const auto& one : tmpfs) points.push_back(one.first);
  return points;
}

std::string encode(const Record& record) {
  return wire::dump({{"format", record_format},
                     {"token", record.token},
                     {"route", to_string(record.route)},
                     {"warnings", record.warnings},
                     {"spec", spec_json(record.spec)},
                     {"uid", record.agent.uid},
                     {"gid", record.agent.gid},
                     {"distribution", wire::distribution_json(record.distribution)},
                     {"fork_images", record.fork_images},
                     {"engine", record.engine},
                     {"image_user", record.image_user},
                     {"container_id", record.container_id},
                     {"landlock_abi", record.landlock_abi},
                     {"volumes", record.volumes},
                     {"whole_copies", record.whole_copies},
                     {"packs", record.packs},
                     {"volume_packs", record.volume_packs},
                     {"payload_version", record.payload_version},
                     {"resumable", record.is_resumable},
                     {"service", record.is_service},
                     {"service_options", record.service}});
}

std::optional<Record> decode_record(std::string_view text) {
  try {
    const auto json = wire::parse_json(text, fault_code);
    Fields fields{json, fault_code};
    if (const auto format = fields.integer("format"); format < 1 || format > record_format)
      return std::nullopt;
    return Record{.token = fields.text("token"),
                  .route = parse_route(fields.text("route")),
                  .warnings = fields.texts("warnings"),
                  .spec = read_spec(fields.object("spec")),
                  .agent = {read_integer<uid_t>(fields, "uid"), read_integer<gid_t>(fields, "gid")},
                  .distribution = wire::read_distribution(fields.object("distribution")),
                  .fork_images = fields.texts("fork_images"),
                  .engine = fields.text("engine"),
                  .image_user = fields.text("image_user"),
                  .container_id = fields.text("container_id"),
                  .landlock_abi = read_integer<int>(fields, "landlock_abi"),
                  .volumes = fields.text_map("volumes"),
                  .whole_copies = fields.texts("whole_copies"),
                  .packs = fields.texts("packs"),
                  .volume_packs = fields.texts("volume_packs"),
                  .payload_version = fields.text("payload_version"),
                  .is_resumable = fields.flag("resumable"),
                  .is_service = fields.flag("service"),
                  .service = json.value("service_options", ServiceOptions{})};
  } catch (const Error&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string encode_mounts(const std::vector<Mount>& mounts) {
  return wire::dump({{"mounts", mounts_json(mounts)}});
}

std::vector<Mount> decode_mounts(std::string_view text) {
  try {
    const auto json = wire::parse_json(text, fault_code);
    Fields fields{json, fault_code};
    return read_mounts(fields);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace sandboxctl::state
