#include "backend/kubernetes/credentials.h"

#include <algorithm>
#include <ctime>

#include "base/subprocess.h"
#include "base/text.h"
#include "base/utc.h"
#include "document/source_file.h"
#include "wire/json.h"

namespace sandboxctl::backend::kubernetes {
namespace {

std::vector<std::string> variables_for(const Plugin& plugin, const Access& access) {
  wire::Json spec{{"interactive", false}};
  if (plugin.wants_cluster) {
    spec["cluster"] = {{"server", access.server},
                       {"tls-server-name", access.server_name},
                       {"insecure-skip-tls-verify", !access.verifies},
                       {"certificate-authority-data", to_base64(access.authority)},
                       {"proxy-url", access.proxy}};
  }
  auto own = plugin.env;
  own.push_back("KUBERNETES_EXEC_INFO=" +
                wire::dump({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}}));
  auto env = own_environment();
  for (const auto& entry : own) {
    std::erase_if(env, [&](auto& old) { return old.starts_with(entry.substr(0, entry.find('=') + 1)); });
    env.push_back(entry);
  }
  return env;
}

}  // namespace

Credential Credentials::current() {
  auto credential = access_.credential;
  if (!access_.token_file.empty()) credential.token = trim(document::read_source(access_.token_file));
  if (!access_.plugin || !credential.token.empty() || !credential.certificate.empty()) return credential;
  const std::scoped_lock lock{mutex_};
  if (std::time(nullptr) >= expiry_) run(*access_.plugin);
  return printed_;
}

bool Credentials::discard(const Credential& refused) {
  const std::scoped_lock lock{mutex_};
  if (refused.token == printed_.token) expiry_ = 0;
  return access_.plugin.has_value();
}

// What it prints on stdout is a secret, so no error shows that.
void Credentials::run(const Plugin& plugin) {
  const auto name = "the kubeconfig's plugin " + in_quotes(printable(plugin.argv.front()));
  const auto end = run_subprocess(
      {.argv = plugin.argv, .env = variables_for(plugin, access_), .cwd = ".", .timeout = timeout_});
  constexpr auto log_in = "log in again, and check that 'kubectl get pods' works without asking anything";
  if (end.status != 0) {
    fail(ErrorCode::engine_permission_denied,
         name + " ended with status " + std::to_string(end.status) + ": " +
             printable(trim(end.err.substr(0, 2000))),
         end.status == 127 && !plugin.install_hint.empty() ? printable(trim(plugin.install_hint)) : log_in);
  }
  const auto json = wire::Json::parse(end.out, nullptr, false);
  if (!json.contains("status"))
    fail(ErrorCode::engine_permission_denied, name + " printed no credential", log_in);
  auto status = wire::Fields{json, ErrorCode::engine_permission_denied}.object("status");
  printed_ = {status.text("token"), status.text("clientCertificateData"), status.text("clientKeyData")};
  expiry_ = parse_utc(status.text("expirationTimestamp")).value_or(INT64_MAX);
}

}  // namespace sandboxctl::backend::kubernetes
