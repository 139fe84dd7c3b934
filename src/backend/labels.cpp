#include "backend/labels.h"

#include <algorithm>

#include <sandboxctl/sandboxctl.h>

#include "base/text.h"
#include "spec/resolve.h"
#include "state/folders.h"
#include "wire/config.h"
#include "workspace/mounts.h"

namespace sandboxctl::backend {
namespace {

constexpr std::string_view name_prefix = "sandboxctl-";
constexpr std::string_view label_format = "1";
constexpr std::string_view temp_container_prefix = "sandboxctl.helper-";
constexpr std::string_view mount_holder_prefix = "sandboxctl.keeper-";
constexpr auto protocol_label = "sandboxctl.protocol";
constexpr auto version_label = "sandboxctl.version";
constexpr auto image_label = "sandboxctl.image";
constexpr auto network_label = "sandboxctl.network";
constexpr auto mounts_label = "sandboxctl.mounts";
constexpr auto privileges_label = "sandboxctl.privileges";
constexpr auto runtime_label = "sandboxctl.runtime";
constexpr auto uid_label = "sandboxctl.snapshot.uid";
constexpr auto gid_label = "sandboxctl.snapshot.gid";
constexpr auto workdir_label = "sandboxctl.snapshot.workdir";

std::string label(const Labels& labels, const std::string& key) {
  const auto found = labels.find(key);
  return found != labels.end() ? found->second : "";
}

void require_known(const Container& container, const std::string& verb, const char* key,
                   const std::string& ours) {
  const auto theirs = label(container.labels, key);
  if (theirs == ours) return;
  const auto starter = printable(label(container.labels, version_label));
  fail(ErrorCode::unsupported,
       "the sandbox " + verb + " " + in_quotes(printable(theirs)) + ", and this sandboxctl knows only " +
           in_quotes(ours),
       "use the sandboxctl that started it" + (starter.empty() ? "" : " (" + starter + ")") +
           ", or a newer one");
}

}  // namespace

std::string container_name(const std::string& sandbox_name) {
  return std::string{name_prefix} + sandbox_name;
}

std::string temp_container_name(const std::string& instance) {
  return std::string{temp_container_prefix} + instance;
}

std::string mount_holder_name(const std::string& instance) {
  return std::string{mount_holder_prefix} + instance;
}

bool is_mount_holder(const Container& container) { return container.name.starts_with(mount_holder_prefix); }

Labels instance_labels(const std::string& instance, const std::string& home) {
  return {{instance_label, instance}, {home_label, home}};
}

Labels make_labels(const Spec& spec, const std::string& instance, const std::string& home) {
  auto privileges = spec.cap_add;
  if (spec.root) privileges.insert(privileges.begin(), "root");
  if (spec.sudo) privileges.insert(privileges.begin(), "sudo");
  auto labels = spec.labels;
  labels.merge(instance_labels(instance, home));
  labels.insert({{format_label, std::string{label_format}},
                 {protocol_label, std::to_string(wire::protocol_version)},
                 {version_label, std::string{version()}},
                 {image_label, spec.image},
                 {network_label, spec.network},
                 {privileges_label, join(privileges, ",")},
                 {runtime_label, spec.runtime},
                 {mounts_label, state::encode_mounts(spec.mounts)}});
  return labels;
}

Labels image_labels(const Provenance& provenance) {
  Labels labels{{uid_label, std::to_string(provenance.agent.uid)},
                {gid_label, std::to_string(provenance.agent.gid)},
                {workdir_label, provenance.workdir}};
  for (const auto& own : make_labels({}, "", "")) labels[own.first] = "";
  labels[sidecar_label] = "";
  return labels;
}

Provenance read_image_labels(const Labels& labels) {
  return {.agent = {parse_integer<uid_t>(label(labels, uid_label)).value_or(0),
                    parse_integer<gid_t>(label(labels, gid_label)).value_or(0)},
          .workdir = label(labels, workdir_label)};
}

bool is_ours(const Container& container) {
  return (container.name.starts_with(name_prefix) || is_mount_holder(container)) &&
         !label(container.labels, format_label).empty();
}

bool is_sidecar(const Container& container) { return !label(container.labels, sidecar_label).empty(); }

bool is_temp_container(const Container& container) {
  return container.name.starts_with(temp_container_prefix);
}

void require_known_format(const Container& container) {
  require_known(container, "has format", format_label, std::string{label_format});
}

void require_known_protocol(const Container& container) {
  require_known(container, "speaks protocol", protocol_label, std::to_string(wire::protocol_version));
}

// It becomes part of a path, and anyone who can use the engine can write a label.
std::optional<std::string> instance_of(const Container& container) {
  auto instance = label(container.labels, instance_label);
  return state::is_instance(instance) ? std::optional{std::move(instance)} : std::nullopt;
}

bool has_tracked_mounts(const Container& container) {
  return std::ranges::any_of(state::decode_mounts(label(container.labels, mounts_label)),
                             workspace::is_tracked);
}

bool has_ended(const Container& container) {
  return !container.is_running() && container.state != ContainerState::paused &&
         container.state != ContainerState::restarting;
}

SandboxInfo describe(const Container& container) {
  SandboxInfo info{{.name = container.name.substr(name_prefix.size()),
                    .image = label(container.labels, image_label),
                    .state = std::string{to_string(container.state)},
                    .container_id = container.id,
                    .network = label(container.labels, network_label),
                    .created = container.created,
                    .labels = container.labels,
                    .runtime = label(container.labels, runtime_label)}};
  if (is_mount_holder(container)) {
    info.name = label(container.labels, holder_label);
    info.state = "exited";
  }
  const auto privileges = label(container.labels, privileges_label);
  for (const auto one : split(privileges, ',')) {
    if (!one.empty()) info.privileges.emplace_back(one);
  }
  std::erase_if(info.labels, [](const auto& entry) { return entry.first.starts_with(spec::label_prefix); });
  std::ranges::copy_if(container.ports, std::back_inserter(info.ports),
                       [](Port port) { return port.guest != wire::tcp_port; });
  info.mounts = state::decode_mounts(label(container.labels, mounts_label));
  for (const auto& mount : info.mounts) {
    if (workspace::is_tracked(mount)) info.folders.push_back(mount.host);
  }
  return info;
}

}  // namespace sandboxctl::backend
