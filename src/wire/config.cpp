#include "wire/config.h"

#include "base/sha256.h"
#include "wire/json.h"
#include "wire/limits.h"

namespace sandboxctl::wire {
namespace {

Json lifetime_json(const Lifetime& lifetime) {
  return {{"door", lifetime.control_dir},
          {"first_lease_ms", lifetime.first_lease.count()},
          {"next_lease_ms", lifetime.next_lease.count()},
          {"ttl_ms", lifetime.ttl.count()},
          {"idle_timeout_ms", lifetime.idle_timeout.count()},
          {"stays_for_work", lifetime.stays_for_work},
          {"waits_in_pool", lifetime.waits_in_pool},
          {"keeps_sessions", lifetime.keeps_sessions}};
}

Lifetime read_lifetime(Fields fields) {
  const auto duration = [&](const char* key) {
    return std::chrono::milliseconds{fields.integer(key, 0, limits::time_left.count())};
  };
  return {.control_dir = fields.text("door"),
          .first_lease = duration("first_lease_ms"),
          .next_lease = duration("next_lease_ms"),
          .ttl = duration("ttl_ms"),
          .idle_timeout = duration("idle_timeout_ms"),
          .stays_for_work = fields.flag("stays_for_work"),
          .waits_in_pool = fields.flag("waits_in_pool"),
          .keeps_sessions = fields.flag("keeps_sessions")};
}

}  // namespace

std::string encode(const Lifetime& lifetime) { return dump(lifetime_json(lifetime)); }

Lifetime decode_lifetime(std::string_view text) {
  const auto json = parse_json(text, ErrorCode::invalid_argument);
  return read_lifetime({json, ErrorCode::invalid_argument});
}

std::string encode(const Config& config) {
  return dump({{"token_sha256", config.token_sha256},
               {"socket", config.listen_on_socket},
               {"tcp", config.listen_on_tcp},
               {"forbid_setid_modes", config.forbid_setid_modes},
               {"agent_is_root", config.agent_is_root},
               {"agent_may_sudo", config.agent_may_sudo},
               {"folders", config.folders},
               {"overlays", config.overlays},
               {"workdirs", config.workdirs},
               {"awaits_settings", config.awaits_settings},
               {"keeps_settings", config.keeps_settings},
               {"witnesses", config.mount_identities},
               {"lifetime", lifetime_json(config.lifetime)},
               {"is_builder", config.is_builder},
               {"plain_env", config.plain_env},
               {"awaits_network_rules", config.awaits_network_rules},
               {"last_process_id", config.last_process_id},
               {"dropped_capabilities", config.dropped_capabilities},
               {"is_sidecar", config.is_sidecar},
               {"default_user", config.default_user}});
}

Config decode_config(std::string_view text) {
  const auto json = parse_json(text, ErrorCode::invalid_argument);
  Fields fields{json, ErrorCode::invalid_argument};
  return {.token_sha256 = fields.text("token_sha256"),
          .listen_on_socket = fields.flag("socket"),
          .listen_on_tcp = fields.flag("tcp"),
          .forbid_setid_modes = fields.flag("forbid_setid_modes"),
          .agent_is_root = fields.flag("agent_is_root"),
          .agent_may_sudo = fields.flag("agent_may_sudo"),
          .folders = fields.texts("folders"),
          .overlays = fields.texts("overlays"),
          .workdirs = fields.texts("workdirs"),
          .awaits_settings = fields.flag("awaits_settings"),
          .keeps_settings = fields.flag("keeps_settings"),
          .mount_identities = fields.text_map("witnesses"),
          .lifetime = read_lifetime(fields.object("lifetime")),
          .is_builder = fields.flag("is_builder"),
          .plain_env = fields.flag("plain_env"),
          .awaits_network_rules = fields.flag("awaits_network_rules"),
          .last_process_id = static_cast<std::uint64_t>(fields.integer("last_process_id")),
          .dropped_capabilities = static_cast<std::uint64_t>(fields.integer("dropped_capabilities")),
          .is_sidecar = fields.flag("is_sidecar"),
          .default_user = fields.text("default_user")};
}

std::string upper_layer_path(std::string_view mount_point) {
  return std::string{private_folder} + "/upper-" + sha256_hex(mount_point).substr(0, 12);
}

}  // namespace sandboxctl::wire
