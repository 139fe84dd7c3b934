#include "backend/kubernetes/api.h"

#include <condition_variable>
#include <random>

#include "base/text.h"
#include "net/tcp.h"

namespace sandboxctl::backend::kubernetes {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr auto page_size = "100";

std::string status_field(const net::Response& response, const char* key) {
  const auto json = Json::parse(response.body.substr(0, 64 * KiB), nullptr, false);
  return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
}

// The server has done nothing in these cases. A create conflicts when another changes the quota's count.
bool may_pass(const net::Request& request, const net::Response& response) {
  return response.status == 429 || (response.status >= 500 && response.headers.contains("retry-after")) ||
         (response.status == 409 && request.method != "DELETE" &&
          status_field(response, "reason") == "Conflict");
}

// Up to half as much again, so that those who were refused together do not return together.
milliseconds pause_after(net::Response& response, milliseconds least) {
  const std::chrono::seconds asked{parse_integer<std::uint16_t>(response.headers["retry-after"]).value_or(0)};
  const auto pause = std::max<milliseconds>(least, asked);
  return pause + milliseconds{std::random_device{}() % ((pause.count() / 2) + 1)};
}

void rest(milliseconds pause, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, pause, [] { return false; });
}

std::optional<Json> object_unless(long status, const net::Response& response) {
  if (response.status == status) return std::nullopt;
  if (!response.ok()) fail_with(response);
  return wire::parse_json(response.body, fault_code);
}

}  // namespace

Api::Api(Access access, milliseconds timeout)
    : access_(std::move(access)), timeout_(timeout), client_([this] { return dial(); }, access_.headers) {
  const auto rest = access_.server.substr(access_.server.find("//") + 2);
  host_ = rest.substr(0, rest.find('/'));
  prefix_ = rest.substr(host_.size());
}

std::string Api::address() const { return std::string{scheme} + host_ + prefix_ + "/" + access_.name_space; }

std::string Api::path(const std::string& resource) const {
  const std::string group =
      resource.starts_with("networkpolicies") ? "/apis/networking.k8s.io/v1" : "/api/v1";
  return group + "/namespaces/" + access_.name_space + "/" + resource;
}

// libcurl takes files, and these never reach a disk.
UniqueFd Api::dial() {
  const auto io_timeout = std::min(timeout_, net::default_io_timeout);
  if (access_.server.starts_with("http://"))
    return net::dial_tcp(host_, std::nullopt, io_timeout, access_.proxy);
  std::vector<UniqueFd> files;
  const auto file_of = [&](const std::string& pem) -> std::string {
    if (pem.empty()) return {};
    write_all(files.emplace_back(make_memory_file()).get(), pem, "a certificate");
    return path_of(files.back().get());
  };
  const auto credential = credentials_.current();
  const net::Tls tls{access_.verifies, file_of(access_.authority), file_of(credential.certificate),
                     file_of(credential.key), access_.server_name};
  return net::dial_tcp(host_, tls, io_timeout, access_.proxy);
}

net::Response Api::send_once(net::Request request, const Credential& credential) {
  request.headers.insert(request.headers.end(), {"Host: " + host_, "User-Agent: sandboxctl"});
  if (!credential.token.empty()) request.headers.push_back("Authorization: Bearer " + credential.token);
  try {
    return client_.send(request);
  } catch (const net::TransportError& error) {
    fail(ErrorCode::engine_unreachable,
         "the cluster at " + access_.server + " did not answer: " + error.what(),
         "check it with 'kubectl get pods', and the kubeconfig's server and certificates");
  }
}

net::Response Api::send(net::Request request) {
  request.target.insert(0, prefix_);
  request.io_timeout =
      request.io_timeout == net::default_io_timeout ? timeout_ : std::max(request.io_timeout, timeout_);
  const Deadline deadline{timeout_};
  bool has_renewed = false;
  for (milliseconds least = 20ms;; least = std::min<milliseconds>(2 * least, 5s)) {
    const auto credential = credentials_.current();
    auto response = send_once(request, credential);
    if (response.status == 401 && !std::exchange(has_renewed, true) && credentials_.discard(credential)) {
      client_.close_idle_connections();  // its connections have the old certificate
      continue;
    }
    if (!may_pass(request, response) || deadline.passed()) return response;
    rest(std::min(pause_after(response, least), deadline.remaining()), request.stop);
  }
}

net::Response Api::call(net::Request request) {
  auto response = send(std::move(request));
  if (!response.ok()) fail_with(response);
  return response;
}

std::optional<Json> Api::get(const std::string& resource) {
  return object_unless(404, send({.target = path(resource)}));
}

std::optional<Json> Api::create(const std::string& resource, const Json& object) {
  const auto response = send({.method = "POST", .target = path(resource), .body = wire::dump(object)});
  return object_unless(status_field(response, "reason") == "AlreadyExists" ? 409 : 0, response);
}

std::optional<Json> Api::patch(const std::string& resource, const Json& changes) {
  return object_unless(404, send({.method = "PATCH",
                                  .target = path(resource),
                                  .body = wire::dump(changes),
                                  .content_type = "application/merge-patch+json"}));
}

void Api::remove(const std::string& resource, const std::string& uid) {
  if (resource.ends_with('/')) return;  // with no name it would take them all
  const auto options = uid.empty() ? "" : wire::dump({{"preconditions", {{"uid", uid}}}});
  const auto response = send({.method = "DELETE", .target = path(resource), .body = options});
  if (!response.ok() && response.status != 404 && response.status != 409) fail_with(response);
}

void Api::for_each(const std::string& resource, const std::string& selector,
                   const std::function<void(Fields)>& visit) {
  wire::Query query{{"labelSelector", selector}, {"limit", page_size}};
  do {
    const auto json =
        wire::parse_json(call({.target = wire::make_target(path(resource), query)}).body, fault_code);
    Fields page{json, fault_code};
    for (auto& item : page.objects("items")) visit(std::move(item));
    query["continue"] = page.object("metadata").text("continue");
  } while (!query["continue"].empty());
}

void fail_with(const net::Response& response) {
  auto message = status_field(response, "message");
  if (message.empty()) message = response.body.substr(0, 200);
  const auto error_text =
      "the cluster answered " + std::to_string(response.status) + ": " + printable(trim(message));
  if (response.status == 401)
    fail(ErrorCode::engine_permission_denied, error_text,
         "log in again, or renew the kubeconfig's credential");
  // A quota and Pod Security say 403 too.
  if (response.status == 403 && contains(message, " cannot ")) {
    fail(ErrorCode::engine_permission_denied, error_text,
         "'sandboxctl doctor' names all that is missing, and docs/kubernetes-role.yaml grants it");
  }
  fail(ErrorCode::engine_error, error_text,
       response.status == 429 || response.status >= 500
           ? "try again later, and check the cluster's health"
           : "correct what it names, in the spec or the namespace");
}

}  // namespace sandboxctl::backend::kubernetes
