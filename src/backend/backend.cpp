#include "backend/backend.h"

#include "backend/docker/docker_backend.h"
#include "backend/kubernetes/kubernetes_backend.h"
#include "backend/local/local_backend.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "provision/payload.h"

namespace sandboxctl::backend {

std::vector<std::string> healthcheck_argv(std::vector<std::string> test) {
  if (test.size() < 2) return {};
  if (test.front() == "CMD-SHELL") return {"/bin/sh", "-c", test[1]};
  test.erase(test.begin());
  return test;
}

std::string_view to_string(ContainerState state) {
  return names<ContainerState>("created", "running", "paused", "restarting", "removing", "exited", "dead",
                               "saved")
      .of(state);
}

std::uint16_t Container::server_port() const {
  const auto found = std::ranges::find(ports, wire::tcp_port, &Port::guest);
  return found != ports.end() ? found->local : 0;
}

std::vector<std::string> EndedFiles::folders() const {
  std::vector<std::string> parents;
  for (const std::filesystem::path file : paths) {
    if (file.parent_path() != "/") parents.push_back(file.parent_path());
  }
  return parents;
}

// To the server, a lease that was cut looks like the owner's death. Over a local socket it almost surely is
// one.
wire::Lifetime owned_lifetime(std::chrono::milliseconds start_timeout, bool is_remote) {
  using namespace std::chrono_literals;
  return {.first_lease = (2 * start_timeout) + 1min, .next_lease = is_remote ? 65s : 3s};
}

LinkAddresses addresses_on(const Links& links) {
  LinkAddresses addresses(links.size());
  for (unsigned network = 0; network < links.size(); ++network) {
    for (const auto member : links[network])
      addresses[network].push_back(wire::group_address_text(network, member));
  }
  return addresses;
}

LinkAddresses Backend::link_containers(const std::vector<std::string>& /*ids*/, const Links& /*links*/,
                                       const EventHandler& /*emit*/, const std::stop_token& /*stop*/) {
  refuse("linking containers", {});
}

// If the container of a remote engine still runs, the connection to it was probably cut.
bool Backend::may_have_ended_itself(const std::string& id) {
  return local_path() || !find(id).value_or(Container{}).is_running();
}

std::uint64_t Backend::written_bytes(const std::string& /*id*/) { refuse("measuring a container", {}); }

void Backend::stop(const std::string& /*id*/) { refuse("keeping an ended container", {}); }

void Backend::empty_as_root(const std::filesystem::path& /*folder*/, const EventHandler& /*emit*/) {
  refuse("removing root's files", {});
}

void Backend::discard(const std::string& id, const std::filesystem::path& leftovers,
                      const EventHandler& emit) {
  remove(id);
  std::error_code is_roots;
  if (std::filesystem::remove_all(leftovers, is_roots); !is_roots) return;
  empty_as_root(leftovers, emit);
  std::filesystem::remove(leftovers);
}

void Backend::remove_named(const std::string& name) {
  if (const auto container = find(name)) remove(container->id);
}

void Backend::refuse(const std::string& what, const std::string& instead) const {
  fail(ErrorCode::unsupported, what + " cannot work on " + features().name,
       instead.empty() ? "use Docker or Podman for that" : instead);
}

ImageStore& Backend::require_images(const std::string& what, const std::string& instead) {
  if (auto* store = images()) return *store;
  refuse(what, instead);
}

ManagedImageStore& Backend::managed_images() {
  fail(ErrorCode::unsupported, "only the local engine has a store of ours, and the engine is " + address(),
       "add --engine local, or use that engine's own commands");
}

void Backend::release_image(const std::string& image) {
  if (auto* store = images()) store->remove(image, Parents::keep);
}

void refuse_settings_of_clusters(const Spec& spec) {
  if (spec.pull_secrets.empty() && spec.node_selector.empty() && spec.tolerations.empty() &&
      spec.registry.empty())
    return;
  fail(ErrorCode::unsupported,
       "--pull-secret, --node-selector, --registry and --toleration work only on Kubernetes",
       "leave them out, or name a cluster with --engine");
}

Image require_image(std::optional<Image> image, const std::string& reference, const std::string& architecture,
                    const std::string& how_to_fetch) {
  if (!image) {
    fail(ErrorCode::image_not_found, "the engine has no image " + in_quotes(reference),
         "fetch it with: " + how_to_fetch + " " + reference);
  }
  if (!image->suits(architecture)) {
    fail(ErrorCode::image_not_found,
         "the image " + in_quotes(reference) + " is for " + printable(image->architecture) + ", not " +
             architecture,
         "leave out --platform, or name that platform's image by its digest");
  }
  provision::require_server(image->architecture);
  return std::move(*image);
}

std::shared_ptr<Backend> make_backend(const std::string& url, std::chrono::milliseconds timeout,
                                      const state::StateFolder& state) {
  if (timeout.count() <= 0)
    fail(ErrorCode::invalid_argument, "the engine timeout must be above zero", "the default is 2m");
  const auto named = url.empty() ? variable("SANDBOXCTL_ENGINE").value_or("") : url;
  if (named.starts_with(kubernetes::scheme))
    return std::make_shared<kubernetes::KubernetesBackend>(kubernetes::find_access(named), timeout, state);
  if (local::is_address(named) || (named.empty() && !docker::is_set_or_installed()))
    return std::make_shared<local::LocalBackend>(named, timeout, state);
  return std::make_shared<docker::DockerBackend>(docker::find_endpoint(named), timeout, state);
}

}  // namespace sandboxctl::backend
