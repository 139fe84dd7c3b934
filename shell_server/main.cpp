// The program inside a sandbox. With no arguments it is PID 1; for the others, see relay.h, reach.h,
// subcommands.h, lfs_filters.h, network/launcher.h and host/host_job.h.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <span>

#include "api/listener.h"
#include "api/routes.h"
#include "base/error.h"
#include "base/socket.h"
#include "host/host_job.h"
#include "lfs_filters.h"
#include "lifetime/claim_note.h"
#include "loop/log.h"
#include "network/launcher.h"
#include "reach.h"
#include "relay.h"
#include "subcommands.h"
#include "system/housekeeping.h"

namespace sandboxctl::server {
namespace {

Environment read_environment() {
  Environment env;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) env.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return env;
}

void open_listeners(Listener& listener, const wire::Config& config) {
  check(::mkdir(tunnel_folder, 0700), "make the tunnel's folder");
  listener.listen(listen_unix(tunnel_socket), Auth::none);
  if (config.listen_on_tcp) listener.listen(listen_tcp(wire::tcp_port), Auth::token);
  if (!config.listen_on_socket) return;
  try {
    // The caller on the host need not be root. The folders above the socket are what keep others out.
    const auto path = std::string{wire::control_dir_path} + "/" + wire::socket_name;
    listener.listen(listen_unix(path), Auth::token);
    check(::chmod(path.c_str(), 0666), "open the socket to the host");
  } catch (const Error& error) {
    // A folder shared with a VM may not take sockets. The host then uses the tunnel.
    log(error.what());
  }
  const auto ready_fifo = std::string{wire::control_dir_path} + "/" + wire::ready_fifo_name;
  const UniqueFd rung_by_closing{::open(ready_fifo.c_str(), O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)};
}

// The engine takes tens of milliseconds to launch prepare.sh. Loading the programs that come next in that
// time takes them off the start's critical path, which matters where the storage driver is FUSE.
void warm_caches() {
  const auto load_programs = []() -> int {
    execute("/bin/sh", {"sh", "-c", "mkdir --version; chown --version; bash --version"});
  };
  spawn({.env = {{"PATH", "/usr/bin:/bin"}}, .main = load_programs}, {});
}

[[noreturn]] void serve() {
  auto env = read_environment();
  const auto encoded = env.extract(wire::config_variable);
  if (!encoded) fail(ErrorCode::invalid_argument, "this program runs only as a sandbox's first process");
  auto config = wire::decode_config(encoded.mapped());
  config.lifetime = lifetime_in_force(config.lifetime);
  leave_starting_folder(config.workdirs);
  ::umask(022);
  raise_descriptor_limit();
  name_loopback();

  EventLoop loop;
  OwnerWatch owner{loop, config};
  TimeLimits limits{loop, config};
  ProxyPort proxy_port{loop};
  Runner runner{loop, limits, proxy_port, config, std::move(env)};
  GroupWatch group{loop, config};
  limits.on_expiry = [&group] { group.let_go(); };
  Services services{loop, runner, owner, group, limits, proxy_port, config};
  Listener listener{loop, all_routes(services), config.token_sha256};
  open_listeners(listener, config);
  log("listening");
  if (!runner.is_ready() && !runner.awaits_network_rules() && !config.is_sidecar) warm_caches();
  loop.run();
  runner.save_sessions();
  // The kernel ends every other process when PID 1 goes.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace sandboxctl::server

int main(int argc, char** argv) {
  using namespace sandboxctl::server;
  try {
    const std::vector<std::string> words{argv + 1, argv + argc};
    if (words.size() == 1 && words[0] == "host-job") return run_host_job();
    if (words.size() == 1 && words[0] == "relay") {
      relay();
    } else if (words.size() >= 2 && words[0] == "execute") {
      execute(words[1], {words.begin() + 1, words.end()});
    } else if (words.size() == 2 && words[0] == "connect") {
      connect_streams(words[1]);
    } else if (words.size() == 3 && words[0] == "probe") {
      probe_port(words[1], words[2]);
    } else if (words.size() == 2 && words[0] == "empty") {
      empty_folder(words[1]);
    } else if (!words.empty() && words[0] == "reach") {
      print_reachable({words.begin() + 1, words.end()});
    } else if (!words.empty() && words[0] == "meet") {
      meet({words.begin() + 1, words.end()});
    } else if (words.size() >= 2 && words[0] == "restrict-network") {
      restrict_network(words[1]);
      if (words.size() > 2) execute_without_net_admin({words.begin() + 2, words.end()});
    } else if (words.size() >= 2 && words[0] == "without-net-admin") {
      execute_without_net_admin({words.begin() + 1, words.end()});
    } else if (words.size() == 2 && words[0] == "hold-network") {
      hold_network(words[1]);
    } else if (words.size() >= 5 && words[0] == "link") {
      link_member({words.begin() + 1, words.end()});
    } else if (words.size() == 1 && words[0] == "landlock") {
      print_landlock_abi();
    } else if (!words.empty() && words[0] == "lfs-clean") {
      lfs_clean();
    } else if (!words.empty() && words[0] == "lfs-smudge") {
      lfs_smudge();
    } else {
      serve();
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    log(error.what());
    return EXIT_FAILURE;
  }
}
