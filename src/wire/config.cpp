#include "wire/config.h"

#include "wire/json.h"

namespace sandboxctl::wire {
namespace {

// Thirty years, which no clock overflows on.
constexpr std::int64_t longest_ms = 1'000'000'000'000;

Json lifetime_json(const Lifetime& lifetime) {
  return {{"door", lifetime.control_dir},
          {"first_lease_ms", lifetime.first_lease.count()},
          {"next_lease_ms", lifetime.next_lease.count()},
          {"ttl_ms", lifetime.ttl.count()},
          {"idle_timeout_ms", lifetime.idle_timeout.count()},
          {"stays_for_work", lifetime.stays_for_work},
          {"waits_in_pool", lifetime.waits_in_pool}};
}

Lifetime read_lifetime(Fields fields) {
  const auto duration = [&](const char* key) {
    return std::chrono::milliseconds{fields.integer(key, 0, longest_ms)};
  };
  return {.control_dir = fields.text("door"),
          .first_lease = duration("first_lease_ms"),
          .next_lease = duration("next_lease_ms"),
          .ttl = duration("ttl_ms"),
          .idle_timeout = duration("idle_timeout_ms"),
          .stays_for_work = fields.flag("stays_for_work"),
          .waits_in_pool = fields.flag("waits_in_pool")};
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
               {"awaits_network_rules", config.awaits_network_rules}});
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
          .awaits_network_rules = fields.flag("awaits_network_rules")};
}

}  // namespace sandboxctl::wire
