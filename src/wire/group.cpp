#include "wire/group.h"

#include "base/names.h"
#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::wire {
namespace {

constexpr auto role_names = names<GroupSettings::Role>("none", "leader", "follower");

}  // namespace

std::string group_address_text(unsigned network, unsigned member) {
  std::vector<std::string> parts;
  for (const auto part : group_address(network, member)) parts.push_back(std::to_string(part));
  return join(parts, ".");
}

std::string encode(const GroupSettings& settings) {
  return dump(
      {{"hosts", settings.hosts}, {"address", settings.address}, {"role", role_names.of(settings.role)}});
}

GroupSettings decode_group_settings(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::invalid_argument);
  Fields fields{json, ErrorCode::invalid_argument};
  GroupSettings settings{fields.texts("hosts"), fields.text("address"),
                         role_names.parse(fields.text("role", "none"), "a role")};
  fields.refuse_others();
  if (contains(join(settings.hosts, "") + settings.address, "\n"))
    fail(ErrorCode::invalid_argument, "a line for /etc/hosts holds a line break", "send it as two");
  return settings;
}

std::string encode(const Activity& activity) {
  return dump({{"listening", activity.is_listening}, {"busy", activity.is_busy}});
}

Activity decode_activity(std::string_view body) {
  const auto json = parse_json(body, ErrorCode::protocol_error);
  Fields fields{json, ErrorCode::protocol_error};
  return {fields.flag("listening"), fields.flag("busy")};
}

}  // namespace sandboxctl::wire
