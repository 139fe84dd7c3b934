#include "project/devcontainer_keys.h"

#include "base/names.h"
#include "base/socket.h"
#include "base/text.h"
#include "document/source_file.h"
#include "project/compose_service.h"

namespace sandboxctl::project {
namespace {

using Kind = Node::Kind;

constexpr auto keys_for_editors =
    "$schema name customizations portsAttributes otherPortsAttributes waitFor shutdownAction extensions "
    "settings secrets "
    "init features overrideFeatureInstallOrder dockerComposeFile service workspaceFolder workspaceMount";

Words program_of(const Node& command) {
  return command.kind == Kind::scalar ? Words{"/bin/sh", "-c", command.text} : command.texts();
}

std::string probe_options_of(const std::string& probe) {
  enum class Probe { none, login, interactive, both };
  const auto kind = names<Probe>("none", "loginShell", "interactiveShell", "loginInteractiveShell")
                        .parse(probe, "a kind of shell");
  return Words{"", "-lc", "-ic", "-lic"}.at(static_cast<std::size_t>(kind));
}

// An editor also takes another port if the same one is in use.
bool is_free_port(std::uint16_t port) try {
  return static_cast<bool>(listen_loopback(port));
} catch (const Error&) {
  return false;
}

Node map_with(const Node& place, const std::string& key, const std::string& value) {
  auto map = place.derive(Kind::map);
  auto& item = map.at(key);
  item.kind = Kind::scalar;
  item.text = value;
  return map;
}

// This is the form of `docker run --mount`.
Node mount_from_text(const Node& text) {
  const std::map<std::string, std::string> synonyms{{"src", "source"},
                                                    {"dst", "target"},
                                                    {"destination", "target"},
                                                    {"readonly", "read_only"},
                                                    {"ro", "read_only"}};
  auto mount = text.derive(Kind::map);
  for (const auto part : split(text.text, ',')) {
    const auto equals = part.find('=');
    const std::string key{trim(part.substr(0, equals))};
    const std::string value{equals == std::string_view::npos ? "true" : part.substr(equals + 1)};
    merge(mount, map_with(text, synonyms.contains(key) ? synonyms.at(key) : key, value));
  }
  return mount;
}

}  // namespace

SetupCommand read_setup_command(const Node& node) {
  SetupCommand command{node.key};
  for (const auto& one : node.kind == Kind::map ? node.items : std::vector{node}) {
    if (!one.text.empty() || !one.items.empty()) command.programs.push_back(program_of(one));
  }
  if (command.programs.size() > 32) fail(ErrorCode::limit_exceeded, "it has over 32 commands", "join some");
  return command;
}

KeyTranslator::KeyTranslator(Project& project, Node& tree, std::string service, bool has_compose_files)
    : setup{.probe_options = "-lic"},
      overrides_command(!has_compose_files),
      project_(project),
      tree_(tree),
      service_(std::move(service)),
      has_compose_files_(has_compose_files) {
  tree_.at("services").at(service_).kind = Kind::map;
}

void KeyTranslator::set(const std::string& key, const Node& value, const std::string& service) {
  if (project_.skips(value.shown_key())) return;
  merge(tree_.at("services").at(service.empty() ? service_ : service).at(key), value.as(key));
}

void KeyTranslator::append(const std::string& key, const Node& item, const std::string& service) {
  auto list = item.derive(Kind::list);
  list.items = {item};
  set(key, list, service);
}

std::function<void(const Node&)> KeyTranslator::copy_to(const std::string& key) {
  return [this, key](const Node& value) { set(key, value); };
}

std::function<void(const Node&)> KeyTranslator::command_in(std::vector<SetupCommand>& list) {
  return [&list](const Node& node) { list.push_back(read_setup_command(node)); };
}

// A volume is the sandbox's own, whatever its name.
void KeyTranslator::add_mount(const Node& mount) {
  auto whole = mount.kind == Kind::scalar ? mount_from_text(mount) : mount;
  const auto *type = whole.find("type"), *source = whole.find("source");
  if (source != nullptr && (type == nullptr || type->text == "volume")) tree_.at("volumes").at(source->text);
  append("volumes", whole);
}

void KeyTranslator::add_forwarded_port(const Node& port) {
  const auto parts = split(port.scalar(), ':');
  const auto number = parse_integer<std::uint16_t>(parts.back());
  const std::string host{parts.size() == 1 || parts[0] == "localhost" || parts[0] == "127.0.0.1" ? service_
                                                                                                 : parts[0]};
  if (!number || tree_.at("services").find(host) == nullptr)
    fail(ErrorCode::invalid_argument, in_quotes(port.text) + " is no port of a service",
         "write a number, or SERVICE:PORT with a service of the Compose files");
  const auto guest = std::to_string(*number);
  const auto is_same = [&](const Node& other) { return (":" + other.text).ends_with(":" + guest); };
  if (std::ranges::none_of(tree_.at("services").at(host).at("ports").items, is_same))
    append("ports", port.derive(Kind::scalar, is_free_port(*number) ? guest + ":" + guest : guest), host);
}

void KeyTranslator::add_run_argument(const Node& argument) {
  const std::map<std::string, std::string> lists{
      {"cap-add", "cap_add"},   {"cap-drop", "cap_drop"}, {"security-opt", "security_opt"},
      {"env-file", "env_file"}, {"tmpfs", "tmpfs"},       {"p", "ports"},
      {"publish", "ports"},     {"v", "volumes"},         {"volume", "volumes"}};
  const std::map<std::string, std::string> values{{"memory", "mem_limit"},
                                                  {"m", "mem_limit"},
                                                  {"cpus", "cpus"},
                                                  {"shm-size", "shm_size"},
                                                  {"pids-limit", "pids_limit"},
                                                  {"hostname", "hostname"},
                                                  {"h", "hostname"},
                                                  {"name", "container_name"},
                                                  {"platform", "platform"},
                                                  {"network", "network_mode"},
                                                  {"net", "network_mode"},
                                                  {"user", "user"},
                                                  {"u", "user"},
                                                  {"label", "labels"},
                                                  {"init", "init"},
                                                  {"privileged", "privileged"},
                                                  {"gpus", "gpus"},
                                                  {"device", "devices"},
                                                  {"pid", "pid"},
                                                  {"ipc", "ipc"}};
  const auto& flag = argument.key;
  // The engine's own command runs in the project's folder.
  auto value = argument;
  value.origin =
      std::make_shared<Origin>(Origin{argument.origin->file, folder_of_devcontainer(argument.origin->file)});
  if (lists.contains(flag)) return append(lists.at(flag), value);
  if (values.contains(flag)) return set(values.at(flag), value);
  if (flag == "mount") return add_mount(value);
  if (flag == "e" || flag == "env" || flag == "add-host") {
    const auto end = value.text.find_first_of(flag == "add-host" ? "=:" : "=");
    auto pair = map_with(value, value.text.substr(0, end), value.text.substr(end + 1));
    if (end == std::string::npos) pair.items.front().kind = Kind::null;
    return set(flag == "add-host" ? "extra_hosts" : "environment", pair);
  }
  if (flag != "rm" && !project_.skips(flag))
    project_.refuse_key(argument, "this flag of runArgs is not supported");
}

void KeyTranslator::add_run_arguments(const Node& arguments) {
  const auto& words = arguments.list();
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto& word = words[at].scalar();
    const auto start = std::min(word.find_first_not_of('-'), word.size());
    const auto equals = word.find('=');
    auto argument =
        words[at].derive(Kind::scalar, equals == std::string::npos ? "true" : word.substr(equals + 1));
    argument.key = word.substr(start, equals - start);
    if (equals == std::string::npos && at + 1 < words.size() && !words[at + 1].text.starts_with('-'))
      argument.text = words[++at].text;
    project_.attempt(argument, [&] { add_run_argument(argument); });
  }
}

std::vector<Project::Key> KeyTranslator::shared_keys() {
  const auto each = [this](void (KeyTranslator::*add)(const Node&)) {
    return [this, add](const Node& list) {
      for (const auto& item : list.list()) {
        const auto named = item.as(list.key);
        project_.attempt(named, [&] { (this->*add)(named); });
      }
    };
  };
  const auto remote_env = [this](const Node& map) {
    for (const auto& one : map.map()) setup.remote_env[one.key] = one.text;
  };
  const auto keep_uid = [this](const Node& node) {
    if (!node.flag())
      project_.refuse_key(node, "the agent always has the ids of whoever owns the mounted files");
  };
  const auto requirements = [this](const Node& map) {
    if (const auto* gpu = map.find("gpu"); gpu != nullptr && gpu->text != "optional" && gpu->text != "false")
      project_.refuse_key(map, "a sandbox has no GPU");
  };
  return {{"containerEnv", copy_to("environment")},
          {"remoteEnv", remote_env},
          {"containerUser", copy_to("user")},
          {"remoteUser", [this](const Node& node) { remote_user_ = node; }},
          {"updateRemoteUserUID", keep_uid},
          {"userEnvProbe", store(setup.probe_options, probe_options_of)},
          {"overrideCommand", store(overrides_command, document::parse_switch)},
          {"entrypoint", [this](const Node& node) { setup.entrypoints.push_back(node.scalar()); }},
          {"forwardPorts", each(&KeyTranslator::add_forwarded_port)},
          {"mounts", each(&KeyTranslator::add_mount)},
          {"privileged",
           [this](const Node& node) {
             if (node.flag()) set("privileged", node);
           }},
          {"capAdd", copy_to("cap_add")},
          {"securityOpt", copy_to("security_opt")},
          {"hostRequirements", requirements},
          {"onCreateCommand", command_in(setup.at_creation)},
          {"updateContentCommand", command_in(at_update_)},
          {"postCreateCommand", command_in(after_creation_)},
          {"postStartCommand", command_in(setup.at_start)},
          {"postAttachCommand", command_in(setup.at_attachment)}};
}

void KeyTranslator::add_metadata(const Node& layer) {
  const auto keys = shared_keys();
  auto known = layer.derive(Kind::map);
  std::ranges::copy_if(layer.map(), std::back_inserter(known.items), [&](const Node& item) {
    return std::ranges::count(keys, item.key, &Project::Key::name) > 0;
  });
  project_.read_keys(known, keys);
}

// Compose counts a Dockerfile from the context, and this format from its own folder.
std::vector<Project::Key> KeyTranslator::source_keys() {
  if (has_compose_files_) return {{"runServices", [this](const Node& node) { run_services = node.texts(); }}};
  const auto in_build = [this](const std::string& key) {
    return [this, key](const Node& node) {
      auto build = node.derive(Kind::map);
      build.items = {node.as(key)};
      if (key == "dockerfile") build.items.front().text = node.origin->base / node.scalar();
      set("build", build);
    };
  };
  const auto build = [this, in_build](const Node& node) {
    project_.read_keys(node,
                       {{"dockerfile", in_build("dockerfile")},
                        {"context", in_build("context")},
                        {"args", in_build("args")},
                        {"target", in_build("target")}},
                       "cacheFrom");
  };
  const auto app_ports = [this](const Node& node) {
    for (const auto& port : node.texts())
      append("ports", node.derive(Kind::scalar, contains(port, ":") ? port : join({port, port}, ":")));
  };
  return {{"image", copy_to("image")},
          {"build", build},
          {"dockerFile", in_build("dockerfile")},
          {"context", in_build("context")},
          {"appPort", app_ports},
          {"runArgs", [this](const Node& node) { add_run_arguments(node); }}};
}

void KeyTranslator::add_config(const Node& config, const fs::path& folder, const std::string& guest_folder) {
  if (const auto* mount = config.find("workspaceMount");
      mount != nullptr && !has_compose_files_ && !project_.skips(mount->key)) {
    if (!mount->text.empty()) project_.attempt(*mount, [&] { add_mount(*mount); });
  } else if (!has_compose_files_) {
    auto usual = map_with(config, "type", "bind");
    merge(usual, map_with(config, "source", folder));
    merge(usual, map_with(config, "target", "/workspaces/" + folder.filename().string()));
    add_mount(usual);
  }
  auto keys = shared_keys();
  std::ranges::move(source_keys(), std::back_inserter(keys));
  keys.push_back({"initializeCommand", [this](const Node& node) {
                    if (!project_.trusts(node.key))
                      project_.refuse_key(node, "it runs on the host", "--trust-key initializeCommand");
                  }});
  project_.read_keys(config, keys, keys_for_editors);
  if (const auto* named = config.find("workspaceFolder"); named != nullptr || !has_compose_files_)
    set("working_dir", (named != nullptr ? *named : config).derive(Kind::scalar, guest_folder));
  if (remote_user_) set("user", *remote_user_);
  for (auto* later : {&at_update_, &after_creation_})
    std::ranges::move(*later, std::back_inserter(setup.at_creation));
}

}  // namespace sandboxctl::project
