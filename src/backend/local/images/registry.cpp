#include "backend/local/images/registry.h"

#include <unistd.h>

#include "backend/docker/config_file.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/ip_address.h"
#include "base/sha256.h"
#include "base/text.h"
#include "net/url.h"
#include "wire/url.h"

namespace sandboxctl::backend::local {
namespace {

using Cause = net::DownloadError::Cause;

constexpr int registry_attempts = 4;
constexpr auto accepted_manifests =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, */*";

bool is_this_machine(const std::string& host) {
  const auto address = parse_address(host);
  return host == "localhost" || (address && is_loopback(*address));
}

std::filesystem::path ca_file_for(const std::string& registry) {
  for (const auto& folder : {docker::config_folder(), std::filesystem::path{"/etc/docker"},
                             std::filesystem::path{"/etc/containers"}}) {
    auto file = folder / "certs.d" / registry / "ca.crt";
    if (::access(file.c_str(), R_OK) == 0) return file;
  }
  return variable("SSL_CERT_FILE").value_or("");
}

std::string describe_reply(const net::Response& reply) {
  const auto json = wire::Json::parse(reply.body.substr(0, 16 * KiB), nullptr, false);
  const wire::Json::json_pointer first_message{"/errors/0/message"};
  const bool has_message = json.contains(first_message) && json[first_message].is_string();
  return "status " + std::to_string(reply.status) +
         (has_message ? ": " + json[first_message].get<std::string>().substr(0, 500) : "");
}

void throw_if_passing(const net::Response& reply) {
  if (reply.status == 408 || reply.status == 429 || reply.status >= 500)
    throw net::DownloadError{describe_reply(reply), Cause::passing};
}

std::string how_to_log_in(const std::string& registry) {
  return "docker login " + registry + " (without Docker: buildah login --authfile " +
         (docker::config_folder() / "config.json").string() + " " + registry + ")";
}

std::string basic_authorization(const docker::Login& login) {
  return "Authorization: Basic " + to_base64(login.user + ":" + login.password);
}

}  // namespace

Challenge parse_challenge(std::string_view header) {
  const auto take_until = [&](char end) {
    const auto part = header.substr(0, header.find(end));
    header.remove_prefix(std::min(part.size() + 1, header.size()));
    return part;
  };
  Challenge challenge{lower_case(take_until(' '))};
  while (!header.empty()) {
    auto& value = challenge.parameters[lower_case(trim(take_until('=')))];
    if (!header.starts_with('"')) {
      value = trim(take_until(','));
      continue;
    }
    take_until('"');
    value = take_until('"');
    take_until(',');
  }
  return challenge;
}

Registry::Registry(Reference reference, Sink tell, std::stop_token stop, bool is_public_only)
    : reference_(std::move(reference)),
      tell_(std::move(tell)),
      stop_(std::move(stop)),
      is_local_(is_this_machine(net::parse_site(reference_.registry, true).host)),
      is_public_only_(is_public_only),
      origin_("https://" +
              (reference_.registry == "docker.io" ? "registry-1.docker.io" : reference_.registry)) {}

void Registry::give_up(const std::string& reason, const std::string& hint) {
  const std::scoped_lock lock{mutex_};
  const auto credentials = credentials_.value_or(docker::Credentials{});
  fail(ErrorCode::image_not_found,
       printable(credentials.redact(reason)) +
           (credentials.trouble.empty() ? "" : " (" + credentials.trouble + ")"),
       hint);
}

net::Download Registry::request_to(const std::string& url) const {
  return {.url = url,
          .ca_file = ca_file_for(reference_.registry),
          .is_local = is_local_ && is_this_machine(net::parse_url(url).site.host),
          .stop = stop_,
          .is_public_only = is_public_only_};
}

std::string Registry::read_blob(const Descriptor& blob, std::uint64_t largest) {
  if (blob.size > largest) give_up("it is over " + format_size(largest), "use a smaller one");
  const auto file = make_spool(std::filesystem::temp_directory_path());
  fetch_blob(blob, file.get(), [](std::uint64_t) {});
  return read_from_start(file.get());
}

std::string Registry::ask_for_token(Challenge challenge, const docker::Login& login) {
  auto& parameters = challenge.parameters;
  wire::Query query{{"service", parameters["service"]},
                    {"scope", "repository:" + reference_.repository + ":pull"}};
  auto request = request_to(parameters["realm"]);
  if (login.token.empty()) {
    request.url += (contains(request.url, "?") ? "&" : "?") + wire::make_target("", query).substr(1);
    if (!login.password.empty()) request.headers.push_back(basic_authorization(login));
  } else {
    query.insert(
        {{"grant_type", "refresh_token"}, {"refresh_token", login.token}, {"client_id", "sandboxctl"}});
    request.form = wire::make_target("", query).substr(1);
  }
  const auto reply = net::download(request);
  throw_if_passing(reply);
  if (!reply.ok())
    give_up("the login was refused, with " + describe_reply(reply),
            "run: " + how_to_log_in(reference_.registry));
  const auto json = wire::parse_json(reply.body, ErrorCode::image_not_found);
  wire::Fields fields{json, ErrorCode::image_not_found};
  return fields.text("token", fields.text("access_token"));
}

void Registry::log_in(const Challenge& challenge, const std::string& refused) {
  const std::scoped_lock lock{mutex_};
  // Another thread has logged in meanwhile.
  if (authorization_ != refused) return;
  if (!credentials_) credentials_ = docker::find_credentials(reference_.registry);
  auto& credentials = *credentials_;
  if (challenge.scheme == "bearer") {
    const auto token = ask_for_token(challenge, credentials.login);
    credentials.secrets.push_back(token);
    authorization_ = "Authorization: Bearer " + token;
  } else if (challenge.scheme == "basic" && !credentials.login.password.empty()) {
    authorization_ = basic_authorization(credentials.login);
  }
}

// Only the registry itself may ask for the login, and not a server that it redirects to.
net::Downloaded Registry::get_once(const std::string& path, const std::function<Sink()>& begin_body) {
  for (bool may_log_in = true;; may_log_in = false) {
    std::unique_lock lock{mutex_};
    auto request = request_to(origin_ + "/v2/" + reference_.repository + path);
    const auto authorization = authorization_;
    lock.unlock();
    request.headers = {accepted_manifests};
    if (!authorization.empty()) request.headers.push_back(authorization);
    request.sink = begin_body();
    auto reply = net::download(request);
    throw_if_passing(reply);
    if (reply.status != 401 || reply.was_redirected || !may_log_in) return reply;
    log_in(parse_challenge(reply.headers["www-authenticate"]), authorization);
  }
}

net::Downloaded Registry::get(const std::string& path, const std::function<Sink()>& begin_body) {
  for (int attempt = 1;; ++attempt) {
    try {
      auto reply = get_once(path, begin_body);
      if (reply.ok()) return reply;
      give_up(describe_reply(reply), "check the name and the tag; if the image is private, run: " +
                                         how_to_log_in(reference_.registry));
    } catch (const net::DownloadError& error) {
      std::unique_lock lock{mutex_};
      // As in Docker, a registry on this machine may do without TLS.
      if (error.cause == Cause::not_tls && is_local_ && origin_.starts_with("https://")) {
        origin_ = "http://" + reference_.registry;
        attempt = 0;
        continue;
      }
      if (error.cause != Cause::passing) {
        give_up(error.what(),
                "check the network and https_proxy; a private CA goes in " +
                    (docker::config_folder() / "certs.d" / reference_.registry / "ca.crt").string());
      }
      if (attempt == registry_attempts) give_up(error.what(), "try again later");
      const std::chrono::seconds pause{1U << unsigned(attempt - 1)};
      tell_("trying again in " + std::to_string(pause.count()) +
            " s, after: " + printable(credentials_.value_or(docker::Credentials{}).redact(error.what())));
      lock.unlock();
      pause_for(pause, stop_);
      throw_if_cancelled(stop_);
    }
  }
}

std::string Registry::manifest(const std::string& version) {
  auto text = get("/manifests/" + version, [] { return Sink{}; }).body;
  if (!digits_of(version).empty()) require_digest("the manifest", version, sha256_hex(text));
  return text;
}

void Registry::fetch_blob(const Descriptor& blob, int file,
                          const std::function<void(std::uint64_t)>& on_progress) {
  Sha256 digest;
  std::uint64_t size = 0;
  get("/blobs/" + blob.digest, [&]() -> Sink {
    digest = {};
    size = 0;
    check(::ftruncate(file, 0), "write to the store");
    ::lseek(file, 0, SEEK_SET);
    return [&](std::string_view bytes) {
      size += bytes.size();
      if (size > blob.size)
        give_up("the blob " + blob.digest + " is larger than its manifest says",
                "get the image from elsewhere");
      digest.update(bytes);
      write_all(file, bytes, "to the store");
      on_progress(size);
    };
  });
  require_digest("a blob", blob.digest, digest.hex());
}

}  // namespace sandboxctl::backend::local
