#include "subcommands.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/socket.h"
#include "base/text.h"
#include "loop/event_loop.h"
#include "network/group_network.h"
#include "network/launcher.h"
#include "system/landlock.h"

namespace sandboxctl::server {
namespace {

// A server that listens on `localhost` may have picked either address.
UniqueFd connect_either_loopback(std::uint16_t port) {
  try {
    return connect_loopback6(port);
  } catch (const Error&) {
    return connect_loopback(port);
  }
}

void copy(int from, int to) {
  while (const auto bytes = read_some(from, read_buffer())) write_all(to, *bytes, "to the connection");
}

}  // namespace

UniqueFd connect_to_own_port(std::uint16_t port) {
  auto socket = connect_either_loopback(port);
  const timeval for_ever{};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &for_ever, sizeof for_ever);
  return socket;
}

void connect_streams(const std::string& port) {
  const auto socket = connect_to_own_port(parse_integer<std::uint16_t>(port).value_or(0));
  if (check(::fork(), "start a process") > 0) {
    copy(socket.get(), STDOUT_FILENO);
    return;
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  copy(STDIN_FILENO, socket.get());
  ::shutdown(socket.get(), SHUT_WR);
}

void probe_port(const std::string& port, const std::string& path) {
  const auto socket = connect_either_loopback(parse_integer<std::uint16_t>(port).value_or(0));
  if (path.empty()) return;
  send_all(socket.get(),
           "GET " + path + " HTTP/1.1\r\nHost: localhost:" + port + "\r\nConnection: close\r\n\r\n");
  std::string reply;
  while (!contains(reply, "\n") && reply.size() < KiB) {
    const auto bytes = read_some(socket.get(), read_buffer());
    if (!bytes) break;
    reply += *bytes;
  }
  write_all(STDOUT_FILENO, reply.substr(0, reply.find_first_of("\r\n")), "the output");
}

void link_member(const std::vector<std::string>& words) {
  std::vector<unsigned> numbers(words.size());
  std::ranges::transform(words, numbers.begin(),
                         [](auto& word) { return parse_integer<unsigned>(word).value_or(0); });
  if (numbers[1] != numbers.back()) return join_group(numbers[0], numbers[1], 1);
  bridge_group(numbers[0], {numbers.begin() + 2, numbers.end()});
}

void hold_network(const std::string& rules) {
  restrict_network(rules);
  write_all(STDOUT_FILENO, wire::network_held, "the output");
  ::sleep(24 * 60 * 60);
}

void print_landlock_abi() { write_all(STDOUT_FILENO, std::to_string(landlock_abi()), "the output"); }

void empty_folder(const std::string& path) {
  const auto folder = open_file(path, O_RDONLY | O_DIRECTORY);
  for (const auto& entry : read_folder(folder.get())) remove_tree_at(folder.get(), entry.name);
}

}  // namespace sandboxctl::server
