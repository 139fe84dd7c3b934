#pragma once

#include "project/devcontainer.h"
#include "state/folders.h"

namespace sandboxctl::lifecycle {

/// This is all that is needed to link a service and start its command again. Its variables are not here,
/// since only its server holds those.
struct GroupService {
  struct Attachment {
    unsigned network = 0;
    /// The others dial these names. The first is that of a service.
    std::vector<std::string> names{};
  };

  std::string name{}, instance{};
  std::vector<Attachment> networks{};
  /// This is the index of the service whose network namespace it is in, which is usually its own.
  unsigned network_of = 0;
  /// Its container is made after those of these services, which all have a lower index.
  std::vector<unsigned> after{};
  /// These two are as in project::Service.
  std::map<std::string, std::string> extra_hosts{}, links{};
  /// It may reach what its sandbox may.
  bool is_online = true;
  std::vector<Port> ports{};

  /// The first service needs no command.
  std::vector<std::string> argv{};
  std::string user{}, workdir{};
  bool has_terminal = false, keeps_stdin = false;
  /// Another service has ports in its network namespace.
  bool shares_ports = false;
  backend::Healthcheck healthcheck{};
  std::vector<project::Dependency> depends_on{};
};

/// A group is a sandbox, which is its first service and its leader, and the sidecars that run beside it.
struct Group {
  std::vector<GroupService> services{};
  /// See project::Setup.
  std::vector<project::SetupCommand> at_start{};

  /// Gives every name that a service can dial.
  [[nodiscard]] std::vector<std::string> host_names() const;
};

/// The file lies in the leader's folder. A sandbox that no project describes has none.
std::optional<Group> load_group(const state::SandboxFolder& folder);
void save_group(const state::SandboxFolder& folder, const Group& group);

}  // namespace sandboxctl::lifecycle
