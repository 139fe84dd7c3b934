#include "base/text.h"
#include "document/source_file.h"
#include "project/compose_service.h"
#include "project/limits.h"
#include "wire/config.h"
#include "wire/requests.h"
#include "workspace/mounts.h"

namespace sandboxctl::project {
namespace {

using MountKind = ServiceMount::Kind;

// The last five only tune SELinux and Docker Desktop for a folder of the host's.
void take_volume_options(ServiceMount& mount, std::string_view options) {
  for (const auto option : split(options, ',')) {
    if (!is_among(option, "ro rw nocopy z Z cached delegated consistent"))
      fail(ErrorCode::invalid_argument, in_quotes(option) + " is not an option of a volume",
           "write ro, rw or nocopy");
    if (option == "ro" || option == "rw") mount.read_only = option == "ro";
    if (option == "nocopy") mount.starts_empty = true;
  }
}

mode_t parse_mode(std::string given) {
  if (given.starts_with("0o")) given.erase(1, 1);
  const auto mode = parse_integer<mode_t>(given, given.starts_with('0') ? 8 : 10);
  if (mode && *mode <= 07777) return *mode;
  fail(ErrorCode::invalid_argument, in_quotes(given) + " is not a mode", "write it as 0755");
}

std::string octal(mode_t mode) { return (mode >= 8 ? octal(mode / 8) : "") + std::to_string(mode % 8); }

// These are Docker's defaults.
ServiceMount tmpfs_at(std::string target, std::string_view options) {
  Words all{"nosuid", "nodev", "noexec"};
  for (const auto option : split(options, ',')) {
    const auto name = option.substr(0, option.find('='));
    const auto value = option.substr(std::min(option.size(), name.size() + 1));
    if (name == "exec") {
      all[2] = name;
    } else if (name == "size") {
      all.push_back("size=" + std::to_string(parse_size(value)));
    } else if (option == "ro" ||
               ((name == "mode" || name == "uid" || name == "gid") && parse_integer<unsigned>(value))) {
      all.emplace_back(option);
    } else if (!option.empty() && option != "rw" && std::ranges::count(all, option) == 0) {
      fail(ErrorCode::unsupported, in_quotes(option) + " is not an option that a tmpfs may have",
           "write size, mode, uid, gid, exec or ro");
    }
  }
  return {MountKind::tmpfs, join(all, ","), std::move(target)};
}

void require_free_target(const std::string& target) {
  const auto overlaps = [&](const char* path) {
    return workspace::is_within(target, path) || workspace::is_within(path, target);
  };
  if (!overlaps(wire::install_folder) && !overlaps("/proc") && !overlaps("/sys") && !overlaps("/dev") &&
      target != "/etc")
    return;
  fail(ErrorCode::mount_refused, "a container needs its own " + target,
       target == "/dev/shm" ? "give its size with 'shm_size'" : "mount it at another path");
}

}  // namespace

ServiceReader::Keys ServiceReader::mount_keys() {
  const auto volume = [this](const Node& node) {
    node.kind == Node::Kind::scalar ? read_short_volume(node) : read_long_volume(node);
  };
  const auto tmpfs = [this](const Node& node) {
    const auto colon = std::min(node.scalar().find(':'), node.text.size());
    add_mount(
        tmpfs_at(node.text.substr(0, colon), colon < node.text.size() ? node.text.substr(colon + 1) : ""));
  };
  return {
      {"volumes", each(Node::Kind::list, volume)},
      {"tmpfs", each(Node::Kind::list, tmpfs)},
      {"secrets", each(Node::Kind::list, [this](const Node& node) { read_file_mount(node, "secrets"); })},
      {"configs", each(Node::Kind::list, [this](const Node& node) { read_file_mount(node, "configs"); })}};
}

void ServiceReader::read_short_volume(const Node& node) {
  const auto parts = split(node.text, ':');
  if (parts.size() == 1) return add_mount({.target = node.text});
  ServiceMount mount{.kind = parts[0].find_first_of("/.~") == 0 ? MountKind::bind : MountKind::volume,
                     .source = std::string{parts[0]},
                     .target = std::string{parts[1]}};
  if (parts.size() > 2) take_volume_options(mount, node.text.substr(parts[0].size() + parts[1].size() + 2));
  add_volume(node, std::move(mount));
}

void ServiceReader::read_long_volume(const Node& node) {
  ServiceMount mount;
  std::string type = "volume", options;
  const auto read_tmpfs = [&](const Node& settings) {
    project_.read_keys(
        settings,
        {{"size", [&](const Node& one) { options += ",size=" + one.scalar(); }},
         {"mode", [&](const Node& one) { options += ",mode=" + octal(parse_mode(one.scalar())); }}});
  };
  project_.read_keys(
      node,
      {{"type", store(type)},
       {"source", store(mount.source)},
       {"target", store(mount.target)},
       {"read_only", store(mount.read_only, document::parse_switch)},
       {"bind", [&](const Node& one) { project_.read_keys(one, {}, "create_host_path selinux"); }},
       {"volume",
        [&](const Node& one) {
          project_.read_keys(one, {{"nocopy", store(mount.starts_empty, document::parse_switch)}});
        }},
       {"tmpfs", read_tmpfs}},
      "consistency");
  if (type == "tmpfs") return add_mount(tmpfs_at(mount.target, options + (mount.read_only ? ",ro" : "")));
  if (type != "volume" && type != "bind")
    fail(ErrorCode::unsupported, "a mount of the type " + in_quotes(type) + " is not supported",
         "write volume, bind or tmpfs");
  if (type == "bind") mount.kind = MountKind::bind;
  add_volume(node, std::move(mount));
}

void ServiceReader::add_volume(const Node& node, ServiceMount mount) {
  if (project_.skips(mount.source) || project_.skips(mount.target)) return;
  if (mount.kind == MountKind::bind) {
    // The stock dev containers mount the folder above the project, of which they need only the project.
    std::error_code missing;
    if (!project_.flags.devcontainer.empty() &&
        equivalent(node.origin->base / mount.source, project_.root.parent_path(), missing)) {
      mount.source = project_.root;
      mount.target += "/" + project_.root.filename().string();
    }
    const auto path = project_.resolve(node.origin->base, mount.source);
    if (exists(path) && !is_directory(path) && !is_regular_file(path))
      fail(ErrorCode::permission_denied, in_quotes(mount.source) + " is a socket, a pipe or a device",
           project_.way_out(mount.source));
    // What the agent wrote there could not be applied, and no file may make a folder on the host.
    if (!exists(path) && is_agents_ && !mount.read_only && !project_.is_task)
      fail(ErrorCode::invalid_argument, in_quotes(mount.source) + " is missing",
           "make that folder, or " + project_.way_out(mount.source));
    mount.source = path;
  } else if (!mount.source.empty() && !declared_volumes_.contains(mount.source)) {
    const auto name_it = [&](const Node& key) {
      if (key.text == "false") return;
      if (!project_.trusts("external"))
        return project_.refuse_key(key, "it reaches a volume of the engine's", "--trust-key external");
      mount.kind = MountKind::external;
      if (key.key == "name" || key.find("name") != nullptr)
        mount.source = (key.key == "name" ? key : *key.find("name")).scalar();
      wire::validate_name(mount.source, "volume's name");
    };
    const auto check_driver = [&](const Node& key) {
      if (key.scalar() != "local") project_.refuse_key(key, "it can reach the host");
    };
    project_.read_keys(declared("volumes", mount.source),
                       {{"external", name_it}, {"name", name_it}, {"driver", check_driver}}, "labels");
  }
  add_mount(std::move(mount));
}

void ServiceReader::add_mount(ServiceMount mount) {
  if (project_.skips(mount.target)) return;
  mount.target = workspace::normal_guest_path(mount.target);
  require_free_target(mount.target);
  auto& mounts = service_.mounts;
  std::erase_if(mounts, [&](const ServiceMount& other) { return other.target == mount.target; });
  if (mounts.size() == limits::mounts)
    fail(ErrorCode::limit_exceeded, "a service has over " + std::to_string(limits::mounts) + " mounts",
         "mount a folder that holds several");
  mounts.push_back(std::move(mount));
}

ServiceMount ServiceReader::declared_file(const std::string& section, const std::string& name) {
  ServiceMount mount{.kind = MountKind::text, .read_only = true};
  const auto from_file = [&](const Node& path) {
    const auto file = project_.resolve_existing(path.origin->base, path.scalar());
    if (!is_directory(file) && !is_regular_file(file))
      fail(ErrorCode::permission_denied, "it is a socket, a pipe or a device", "name a file");
    mount = {.kind = MountKind::bind, .source = file, .read_only = true};
  };
  const auto from_variable = [&](const Node& variable) {
    const auto value = project_.look_up(variable.scalar(), document::IfUnset::fails);
    if (!value)
      fail(ErrorCode::invalid_argument, "it needs the variable " + variable.text,
           project_.how_to_set_variable());
    mount.source = *value;
  };
  project_.read_keys(declared(section, name),
                     {{"file", from_file}, {"content", store(mount.source)}, {"environment", from_variable}},
                     "labels name");
  return mount;
}

void ServiceReader::read_file_mount(const Node& node, const std::string& section) {
  std::string name = node.text, target;
  std::optional<mode_t> mode;
  if (node.kind != Node::Kind::scalar)
    project_.read_keys(
        node, {{"source", store(name)}, {"target", store(target)}, {"mode", store(mode, parse_mode)}});
  if (project_.skips(name)) return;
  auto mount = declared_file(section, name);
  if (mode) {
    if (mount.kind == MountKind::bind) mount.source = project_.read({}, mount.source);
    mount.kind = MountKind::text;
    mount.text_mode = *mode;
  }
  mount.target = fs::path{section == "secrets" ? "/run/secrets" : "/"} / (target.empty() ? name : target);
  add_mount(std::move(mount));
}

}  // namespace sandboxctl::project
