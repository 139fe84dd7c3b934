#include "backend/docker/credentials.h"

#include <algorithm>

#include "backend/docker/config_file.h"
#include "base/environment.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace sandboxctl::backend::docker {
namespace {

using wire::Fields;
using wire::Json;

constexpr auto hub = "docker.io";
constexpr auto hub_key = "https://index.docker.io/v1/";
constexpr auto users_fault = ErrorCode::invalid_argument;

std::string host_of_key(std::string_view key) {
  if (contains(key, "://")) key.remove_prefix(key.find("://") + 3);
  const auto host = split(key, '/').front();
  return std::string{host == "index.docker.io" ? hub : host};
}

std::string key_of(const std::string& registry) { return registry == hub ? hub_key : registry; }

Credentials encode_login(const Login& login, const std::string& key) {
  auto header = to_base64(wire::dump({{"username", login.user},
                                      {"password", login.password},
                                      {"identitytoken", login.token},
                                      {"serveraddress", key}}));
  std::ranges::replace(header, '+', '-');
  std::ranges::replace(header, '/', '_');
  return {login, header, {header, to_base64(login.user + ":" + login.password), login.password, login.token}};
}

std::optional<Login> stored_login(const Json& config, const std::string& registry) {
  const auto all = config.value("auths", Json{});
  for (const auto& entry : all.items()) {
    if (host_of_key(entry.key()) != registry) continue;
    Fields fields{entry.value(), users_fault};
    Login login{fields.text("username"), fields.text("password"), fields.text("identitytoken")};
    if (const auto auth = fields.text("auth"); !auth.empty()) {
      const auto pair = from_base64(trim(auth)).value_or("");
      if (!contains(pair, ":")) {
        fail(users_fault, "the stored login for " + registry + " is not USER:PASSWORD in base64",
             "run: docker login " + registry);
      }
      login.user = pair.substr(0, pair.find(':'));
      login.password = pair.substr(login.user.size() + 1);
    }
    if (!login.password.empty() || !login.token.empty()) return login;
  }
  return std::nullopt;
}

// What a helper prints is never shown, since it may be the secret.
Credentials ask_helper(const std::string& name, const std::string& key) {
  const auto program = "docker-credential-" + name;
  const auto end = run_subprocess({.argv = {program, "get"},
                                   .env = own_environment(),
                                   .input = key,
                                   .timeout = std::chrono::seconds{30}});
  if (end.status != 0 && contains(end.out, "credentials not found")) return {};
  const auto reply = Json::parse(end.out, nullptr, false);
  if (end.status != 0 || !reply.is_object()) {
    const auto how =
        end.status == 127 ? " is not on PATH" : " gave no login, with status " + std::to_string(end.status);
    return {.trouble = printable(program) + how};
  }
  Fields fields{reply, users_fault};
  if (fields.text("Username") == "<token>") return encode_login({.token = fields.text("Secret")}, key);
  return encode_login({fields.text("Username"), fields.text("Secret")}, key);
}

}  // namespace

std::string Credentials::redact(std::string text) const {
  constexpr std::string_view mask = "[secret]";
  for (const auto& secret : secrets) {
    for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;
         at += mask.size()) {
      text.replace(at, secret.size(), mask);
    }
  }
  return text;
}

std::string registry_of(const std::string& reference) {
  const auto first = split(reference, '/').front();
  const bool is_host =
      contains(reference, "/") && (contains(first, ".") || contains(first, ":") || first == "localhost");
  return is_host ? host_of_key(first) : hub;
}

std::optional<Credentials> stored_credentials(const Json& config, const std::string& registry) {
  const auto login = stored_login(config, registry);
  return login ? std::optional{encode_login(*login, key_of(registry))} : std::nullopt;
}

Credentials find_credentials(const std::string& registry) {
  const auto key = key_of(registry);
  if (const auto text = variable("DOCKER_AUTH_CONFIG")) {
    const auto given = Json::parse(*text, nullptr, false);
    if (!given.is_object())
      fail(users_fault, "DOCKER_AUTH_CONFIG is not a JSON object", "correct it, or unset it");
    if (auto found = stored_credentials(given, registry)) return std::move(*found);
  }
  const auto config = read_config();
  Fields fields{config, users_fault};
  const auto helper = fields.object("credHelpers").text(key, fields.text("credsStore"));
  if (!helper.empty()) return ask_helper(helper, key);
  return stored_credentials(config, registry).value_or(Credentials{});
}

}  // namespace sandboxctl::backend::docker
