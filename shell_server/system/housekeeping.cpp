#include "system/housekeeping.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "loop/log.h"
#include "relay.h"
#include "system/path_walk.h"

namespace sandboxctl::server {

namespace {

const std::string& starting_folder() {
  static const std::string folder = std::filesystem::current_path();
  return folder;
}

}  // namespace

void leave_starting_folder(std::vector<std::string>& workdirs) {
  std::ranges::replace(workdirs, wire::starting_folder, starting_folder() == "/" ? "" : starting_folder());
  check(::chdir("/"), "enter /");
}

void open_passwd_of_podman() {
  struct stat status{};
  if (::access("/run/.containerenv", F_OK) < 0 || ::lstat("/etc/passwd", &status) < 0) return;
  if (status.st_mode == (S_IFREG | 0600U) && ::chmod("/etc/passwd", 0644) < 0)
    log("cannot make /etc/passwd readable");
}

void restart_with(const wire::Config& config) {
  log("making way for the sandbox's own server");
  ::kill(-1, SIGKILL);
  std::filesystem::remove_all(tunnel_folder);
  std::ignore = ::chdir(starting_folder().c_str());
  ::setenv(wire::config_variable, encode(config).c_str(), 1);
  ::execl(wire::server_path, wire::server_path, nullptr);
  std::_Exit(EXIT_FAILURE);
}

std::string own_host_name() {
  utsname names{};
  check(::uname(&names), "read the host name");
  return names.nodename;
}

void name_loopback() try {
  if (contains(read_whole_file("/etc/hosts").value_or(""), "localhost")) return;
  write_all(open_file("/etc/hosts", O_WRONLY | O_APPEND | O_CREAT, 0644).get(),
            "127.0.0.1\tlocalhost " + own_host_name() + "\n::1\tlocalhost\n", "/etc/hosts");
} catch (const Error& error) {
  log(error.what());
}

void provide_folder(const std::string& path, const Account& agent) try {
  if (::access(path.c_str(), F_OK) == 0) return;
  const auto [folder, name, is_exposed] = locate(
      path, {.follow_last_link = false, .make_parents = true, .suspect = agent.uid != 0 ? &agent : nullptr});
  check(::mkdirat(folder.get(), name.c_str(), 0777), "make it");
  const UniqueFd made{
      check(::openat(folder.get(), name.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), "open it")};
  check(::fchown(made.get(), agent.uid, agent.gid), "give it to the agent");
} catch (const std::exception& error) {
  log(path + ": " + error.what());
}

}  // namespace sandboxctl::server
