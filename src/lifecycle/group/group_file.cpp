#include "lifecycle/group/group_file.h"

#include "base/atomic_file.h"
#include "wire/json.h"

template <>
struct nlohmann::adl_serializer<std::chrono::milliseconds> {
  static void to_json(json& written, std::chrono::milliseconds time) { written = time.count(); }
  static void from_json(const json& written, std::chrono::milliseconds& time) {
    time = std::chrono::milliseconds{written.get<std::int64_t>()};
  }
};

namespace sandboxctl {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Port, guest, local)

namespace backend {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Healthcheck, argv, interval, timeout, start_period, retries,
                                   start_interval)
}

namespace project {
NLOHMANN_JSON_SERIALIZE_ENUM(Dependency::Until, {{Dependency::Until::started, "started"},
                                                 {Dependency::Until::healthy, "healthy"},
                                                 {Dependency::Until::completed, "completed"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependency, service, until)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SetupCommand, name, programs)
}  // namespace project

namespace lifecycle {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GroupService::Attachment, network, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GroupService, name, instance, networks, network_of, after, extra_hosts,
                                   links, is_online, ports, argv, user, workdir, has_terminal, keeps_stdin,
                                   shares_ports, healthcheck, depends_on)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Group, services, at_start)

namespace {

constexpr int group_format = 1;
constexpr auto group_file_name = "group.json";

}  // namespace

std::vector<std::string> Group::host_names() const {
  std::set<std::string> names;
  for (const auto& service : services) {
    for (const auto& attachment : service.networks)
      names.insert(attachment.names.begin(), attachment.names.end());
    for (const auto& link : service.links) names.insert(link.first);
  }
  return {names.begin(), names.end()};
}

std::optional<Group> load_group(const state::SandboxFolder& folder) {
  const auto path = folder.path() / group_file_name;
  const auto text = read_whole_file(path);
  if (!text) return std::nullopt;
  try {
    const auto json = wire::Json::parse(*text);
    if (json.at("format") == group_format) return json.get<Group>();
  } catch (const wire::Json::exception&) {  // NOLINT(bugprone-empty-catch): the error below tells it
  }
  fail(ErrorCode::unsupported, path.string() + " is damaged, or of a newer format than this sandboxctl knows",
       "use the sandboxctl that started the sandbox, or a newer one");
}

void save_group(const state::SandboxFolder& folder, const Group& group) {
  wire::Json json = group;
  json["format"] = group_format;
  replace_file(folder.path() / group_file_name, wire::dump(json));
}

}  // namespace lifecycle
}  // namespace sandboxctl
