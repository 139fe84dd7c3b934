#include "backend/docker/endpoint.h"

#include <algorithm>

#include "backend/docker/config_file.h"
#include "base/environment.h"
#include "base/sha256.h"
#include "base/socket.h"
#include "base/text.h"
#include "workspace/mounts.h"

namespace sandboxctl::backend::docker {
namespace {

namespace fs = std::filesystem;

net::Tls tls_from(const fs::path& folder, bool verifies) {
  const auto if_present = [&](const char* name) { return fs::exists(folder / name) ? folder / name : ""; };
  return {verifies, if_present("ca.pem"), if_present("cert.pem"), if_present("key.pem")};
}

// As for the docker program, any value turns these on, even 0.
Endpoint endpoint_at(const std::string& address) {
  Endpoint endpoint{address};
  if (!contains(address, "://")) endpoint.url.insert(0, address.starts_with('/') ? "unix://" : "tcp://");
  const bool verifies = variable("DOCKER_TLS_VERIFY").has_value();
  if (verifies || variable("DOCKER_TLS")) {
    endpoint.tls = tls_from(variable("DOCKER_CERT_PATH").value_or(config_folder()), verifies);
  }
  return endpoint;
}

Endpoint endpoint_of_context(const std::string& name) {
  const auto contexts = config_folder() / "contexts";
  const auto meta = read_settings_file(contexts / "meta" / sha256_hex(name) / "meta.json");
  auto docker = wire::Fields{meta, ErrorCode::invalid_argument}.object("Endpoints").object("docker");
  Endpoint endpoint{docker.text("Host")};
  if (endpoint.url.empty()) {
    fail(ErrorCode::invalid_argument, "there is no Docker context " + in_quotes(printable(name)),
         "see them with 'docker context ls', or give --engine");
  }
  const auto certificates = contexts / "tls" / sha256_hex(name) / "docker";
  const bool verifies = !docker.flag("SkipTLSVerify");
  if (!verifies || fs::exists(certificates)) endpoint.tls = tls_from(certificates, verifies);
  return endpoint;
}

bool takes_connections(const fs::path& socket) {
  try {
    connect_unix(socket);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// If none works, the first that exists gives the most telling error.
fs::path likeliest_socket() {
  const auto sockets = workspace::usual_engine_sockets();
  auto found = std::ranges::find_if(sockets, takes_connections);
  std::error_code closed;
  if (found == sockets.end())
    found = std::ranges::find_if(sockets, [&](auto& one) { return fs::exists(one, closed); });
  return found != sockets.end() ? *found : sockets.front();
}

std::optional<std::string> chosen_context() {
  auto context = variable("DOCKER_CONTEXT").value_or("");
  if (context.empty()) {
    const auto config = read_config();
    context = wire::Fields{config, ErrorCode::invalid_argument}.text("currentContext");
  }
  return context.empty() || context == "default" ? std::nullopt : std::optional{context};
}

}  // namespace

Endpoint find_endpoint(const std::string& named) {
  if (!named.empty()) return endpoint_at(named);
  if (const auto host = variable("DOCKER_HOST")) return endpoint_at(std::string{trim(*host)});
  if (const auto context = chosen_context()) return endpoint_of_context(*context);
  return {"unix://" + likeliest_socket().string()};
}

bool is_set_or_installed() {
  std::error_code closed;
  const auto is_there = [&](const fs::path& socket) { return fs::exists(socket, closed); };
  return variable("DOCKER_HOST") || std::ranges::any_of(workspace::usual_engine_sockets(), is_there) ||
         find_installed("docker") || find_installed("dockerd") || find_installed("podman") ||
         chosen_context();
}

}  // namespace sandboxctl::backend::docker
