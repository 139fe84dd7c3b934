#include "backend/docker/transport.h"

#include <sandboxctl/error.h>

#include "base/socket.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace sandboxctl::backend::docker {
namespace {

constexpr auto check_the_engine = "check the engine with 'docker info', and read its log";

// The URL is not shown, as it may hold a password.
[[noreturn]] void refuse_url(const std::string& reason) {
  fail(ErrorCode::invalid_argument, "cannot use the engine's address: " + reason,
       "write local, unix:///PATH, tcp://HOST[:PORT], ssh://[USER@]HOST[:PORT][/SOCKET] or "
       "k8s://[CONTEXT][/NAMESPACE]");
}

struct Authority {
  std::string user, host, port, path;
};

Authority parse_authority(std::string_view text) {
  const auto path = text.substr(std::min(text.find('/'), text.size()));
  text.remove_suffix(path.size());
  const auto user = contains(text, "@") ? text.substr(0, text.rfind('@')) : "";
  text.remove_prefix(text.rfind('@') + 1);
  const bool has_port = contains(text, ":") && !text.ends_with(']');
  const auto host = has_port ? text.substr(0, text.rfind(':')) : text;
  const auto port = has_port ? text.substr(host.size() + 1) : "";
  if (contains(user, ":")) refuse_url("it holds a password");
  if (host.empty() || host.starts_with('-') || user.starts_with('-')) refuse_url("it names no host");
  if (has_port && parse_integer<std::uint16_t>(port).value_or(0) == 0)
    refuse_url("its port is not from 1 to 65535");
  return {std::string{user}, std::string{host}, std::string{port}, std::string{path == "/" ? "" : path}};
}

Transport unix_transport(const std::string& url, const std::filesystem::path& socket) {
  const auto dial = [socket] {
    try {
      return connect_unix(socket);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::permission_denied) {
        fail(ErrorCode::engine_permission_denied,
             std::string{"not allowed to use the engine: "} + error.what(),
             "join its group with 'sudo usermod -aG docker $USER', then log in again; or do without it, by "
             "--engine local");
      }
      fail(ErrorCode::engine_unreachable, std::string{"no engine is running: "} + error.what(),
           "start Docker, or Podman's socket with 'systemctl --user start podman.socket'; or do without "
           "either, by --engine local");
    }
  };
  return {url, socket, dial, [] { return check_the_engine; }};
}

Transport tcp_transport(const Endpoint& endpoint, const Authority& to, std::chrono::milliseconds timeout) {
  if (!to.user.empty() || !to.path.empty()) refuse_url("tcp:// takes no user or path");
  const auto* usual_port = endpoint.tls ? "2376" : "2375";
  const auto address = to.host + ":" + (to.port.empty() ? usual_port : to.port);
  const auto* advice =
      endpoint.tls
          ? "check that the engine runs, and ca.pem, cert.pem and key.pem in DOCKER_CERT_PATH"
          : "check that the engine runs; if it wants TLS, set DOCKER_TLS_VERIFY and DOCKER_CERT_PATH";
  return {.address = "tcp://" + address,
          .dial = [address, tls = endpoint.tls, timeout] { return net::dial_tcp(address, tls, timeout); },
          .advise = [advice] { return advice; }};
}

// One ssh for each connection, as the docker program has it. ssh joins its last words into a shell line.
Transport ssh_transport(const std::string& url, const Authority& to) {
  std::vector<std::string> argv{"ssh", "-T", "-o", "ConnectTimeout=30"};
  if (!to.user.empty()) argv.insert(argv.end(), {"-l", to.user});
  if (!to.port.empty()) argv.insert(argv.end(), {"-p", to.port});
  const auto host = to.host.starts_with('[') ? to.host.substr(1, to.host.size() - 2) : to.host;
  argv.insert(argv.end(), {"--", host, "docker"});
  if (!to.path.empty()) argv.insert(argv.end(), {"--host", shell_quote("unix://" + to.path)});
  argv.insert(argv.end(), {"system", "dial-stdio"});

  const auto error_output = std::make_shared<UniqueFd>(make_memory_file());
  const auto dial = [argv, error_output] {
    auto ends = make_socket_pair();
    start_peer({.argv = argv, .env = own_environment()}, ends.second.get(), error_output->get());
    return std::move(ends.first);
  };
  const auto advise = [error_output] {
    const auto said = read_from_start(error_output->get(), MiB);
    const auto last = printable(split(trim(said), '\n').back());
    return (last.empty() ? "" : "ssh said " + in_quotes(last) + "; ") +
           "check that ssh logs in with no prompt, and that 'docker ps' works there";
  };
  return {.address = url, .dial = dial, .advise = advise};
}

}  // namespace

Transport make_transport(const Endpoint& endpoint, std::chrono::milliseconds timeout) {
  const auto& url = endpoint.url;
  const auto scheme = url.substr(0, url.find("://"));
  const auto rest = url.substr(std::min(scheme.size() + 3, url.size()));
  if (scheme == "unix") return unix_transport(url, rest);
  if (scheme == "tcp") return tcp_transport(endpoint, parse_authority(rest), timeout);
  if (scheme == "ssh") return ssh_transport(url, parse_authority(rest));
  refuse_url("its scheme is " + in_quotes(printable(scheme)));
}

}  // namespace sandboxctl::backend::docker
