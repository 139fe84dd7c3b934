#include "eval/trial/port_conflicts.h"

#include "base/text.h"

namespace sandboxctl::eval {
namespace {

// The script prints the port, owner and inode of each listening socket.
constexpr auto list_listeners = R"(for table in /proc/net/tcp /proc/net/tcp6; do
  while read -r _ address _ state _ _ _ uid _ inode _; do
    [ "$state" != 0A ] || echo "${address##*:} $uid $inode"
  done <$table
done)";

constexpr auto holds_socket = R"sh(case "$(ls -l /proc/[0-9]*/fd)" in *"socket:[$1]"*) ;; *) exit 1; esac)sh";

constexpr auto explanation = " The agent and the services share one network address here.";

/// Maps each port on which a sidecar listens to the sidecar's name.
std::map<std::uint16_t, std::string> sidecar_ports(TaskGroup& group) {
  std::map<std::uint16_t, std::string> ports;
  for (auto& sidecar : group.containers()) {
    if (&sidecar == &group.main()) continue;
    const auto listeners = sidecar.run({"sh", "-c", list_listeners}, {.user = "0"}).out;
    for (const auto line : split(listeners, '\n')) {
      const auto fields = split(line, ' ');
      const auto port = fields.size() == 3 ? parse_integer<std::uint16_t>(fields[0], 16) : std::nullopt;
      if (!port || !parse_integer<std::uint32_t>(fields[1])) continue;
      // Only a process's own user may list its descriptors, since root lacks SYS_PTRACE.
      if (sidecar
              .run({"sh", "-c", holds_socket, "sh", std::string{fields[2]}}, {.user = std::string{fields[1]}})
              .ok())
        ports[*port] = sidecar.service.name;
    }
  }
  return ports;
}

std::string explain_named_port(const std::string& port, const std::string& service) {
  return "the instruction or the tests name localhost:" + port + ", on which the service " +
         in_quotes(service) + " listens." + explanation + " Move the service to another port, or write " +
         service + ":" + port + " if the service is meant.";
}

Ports local_ports_in(std::string_view text) {
  Ports ports;
  for (const std::string_view host : {"localhost:", "127.0.0.1:", "0.0.0.0:", "[::1]:"}) {
    for (auto at = text.find(host); at != std::string_view::npos; at = text.find(host, at + 1)) {
      const auto rest = text.substr(at + host.size());
      if (const auto port =
              parse_integer<std::uint16_t>(rest.substr(0, rest.find_first_not_of("0123456789"))))
        ports.insert(*port);
    }
  }
  return ports;
}

}  // namespace

Ports local_ports_of(const Task& task, const Step& step) {
  if (task.environment.services.size() == 1) return {};
  auto ports = local_ports_in(step.instruction);
  for (const auto& folder : step.tests) {
    for (const auto& file : list_task_files(folder, task.folder)) {
      // A larger file is data rather than a script.
      if (file.entry.kind == tree::Kind::file && file.entry.size <= 1 * MiB)
        ports.merge(local_ports_in(read_whole_file(file.source).value_or("")));
    }
  }
  return ports;
}

void require_local_ports_free(TaskGroup& group, const Ports& named) {
  if (named.empty()) return;
  for (const auto& [port, service] : sidecar_ports(group)) {
    if (!named.contains(port)) continue;
    throw Failure{Fault::runtime, explain_named_port(std::to_string(port), service)};
  }
}

std::optional<Failure> port_conflict_in_log(TaskGroup& group, const fs::path& agent_log) {
  if (group.containers().size() == 1 || !is_regular_file(symlink_status(agent_log))) return std::nullopt;
  const auto log = lower_case(read_whole_file(agent_log).value_or(""));
  // These are the words of glibc, musl and Node.
  if (!contains(log, "address already in use") && !contains(log, "address in use") &&
      !contains(log, "eaddrinuse"))
    return std::nullopt;
  Words taken;
  for (const auto& [port, service] : sidecar_ports(group))
    taken.push_back(in_quotes(service) + " on " + std::to_string(port));
  if (taken.empty()) return std::nullopt;
  return Failure{Fault::port_conflict,
                 "agent/" + agent_log.filename().string() +
                     " says that a port was in use, which may be a service's: " + join(taken, ", ") + "." +
                     explanation + " If the task needs that port, move the service."};
}

}  // namespace sandboxctl::eval
