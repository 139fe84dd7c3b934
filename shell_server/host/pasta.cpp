#include "host/pasta.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <array>
#include <csignal>
#include <future>

#include "base/error.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "host/port_relay.h"
#include "network/launcher.h"

namespace sandboxctl::server {
namespace {

// Only a thread enters the namespace, since an ordinary user's process could not come back.
UniqueFd make_network_namespace() {
  const auto make = [] {
    check(::unshare(CLONE_NEWNET), "make a network namespace");
    return open_file("/proc/thread-self/ns/net", O_RDONLY);
  };
  return std::async(std::launch::async, make).get();
}

void enforce_rules_in(int network, const std::string& encoded_rules) {
  const auto enforce = [&] {
    check(::setns(network, CLONE_NEWNET), "enter the network namespace");
    enforce_network_rules(wire::decode_network_rules(encoded_rules));
  };
  std::async(std::launch::async, enforce).get();
}

}  // namespace

// Pasta closes all but its three streams, so those carry the pipe that ends it, the namespace and its pid.
Pasta::Pasta(const wire::HostJob& job) : network_(make_network_namespace()) {
  auto life = make_pipe();
  start_port_relay(job.ports, network_.get(), life);
  auto output = make_pipe();
  auto argv = job.pasta;
  argv.insert(argv.end(), {"--netns", "/proc/self/fd/1", "--pid", "/proc/self/fd/2"});
  const auto pasta = spawn_program({.argv = argv}, {life.read.get(), network_.get(), output.write.get()});
  ::fcntl(life.read.get(), F_SETOWN, pasta);
  ::fcntl(life.read.get(), F_SETSIG, SIGKILL);
  check(::fcntl(life.read.get(), F_SETFL, O_ASYNC), "tie pasta to the sandbox");
  keep_alive_ = std::move(life.write);
  output_ = std::move(output.read);
  // This comes last, because pasta takes longer to start than the container does.
  if (!job.network_rules.empty()) enforce_rules_in(network_.get(), job.network_rules);
}

void Pasta::mount_namespace_at(const std::string& point) const {
  open_file(point, O_WRONLY | O_CREAT, 0600);
  check(::mount(path_of(network_.get()).c_str(), point.c_str(), nullptr, MS_BIND, nullptr),
        "mount the network namespace");
}

// Pasta writes its pid when it has done all that can fail.
void Pasta::wait_until_ready() const {
  std::string said;
  std::array<char, 4096> buffer{};
  while (const auto bytes = read_some(output_.get(), buffer)) {
    said += *bytes;
    for (const auto line : split(said, '\n')) {
      if (parse_integer<pid_t>(line)) return;
    }
  }
  std::vector<std::string> lines;
  for (const auto line : split(trim(said), '\n')) {
    if (!line.ends_with("syslog")) lines.emplace_back(line);
  }
  fail(ErrorCode::start_failed, "pasta cannot give the sandbox a network: " + join(lines, "; "),
       "see 'sandboxctl doctor', or use --network none");
}

}  // namespace sandboxctl::server
