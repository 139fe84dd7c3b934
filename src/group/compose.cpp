#include "group/compose.h"

#include <algorithm>
#include <set>

#include "base/names.h"
#include "base/text.h"
#include "document/source_file.h"
#include "document/yaml_document.h"
#include "group/limits.h"
#include "group/variables.h"
#include "wire/requests.h"
#include "workspace/mounts.h"

namespace sandboxctl::group {
namespace {

using document::YamlNode;

constexpr auto service_keys =
    "build image environment depends_on healthcheck expose volumes command entrypoint working_dir user "
    "container_name cpus mem_limit shm_size deploy restart "
    // These change nothing that a trial could see.
    "init labels logging pull_policy stdin_open stop_grace_period stop_signal tty";

std::string why_refused(const std::string& key) {
  const auto is_among = [&](std::string_view keys) { return std::ranges::count(split(keys, ' '), key) > 0; };
  if (is_among("privileged cap_add security_opt sysctls runtime"))
    return "it gives a container more privilege";
  if (is_among("devices device_cgroup_rules gpus")) return "it gives a container the host's devices";
  if (is_among("network_mode pid ipc uts userns_mode cgroup cgroup_parent"))
    return "it can share the host's namespaces";
  if (is_among("env_file secrets configs extends include volumes_from external driver driver_opts"))
    return "it can reach the host's files";
  if (key == "hostname") return "it would not be set; 'container_name' gives one more name to dial";
  if (key == "ports") return "it opens a port on the host";
  return key == "networks" ? "all services are on one network" : "it is not supported";
}

// As a shell would, without expanding anything.
Words split_words(std::string_view line) {
  Words words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && contains(" \t\r\n", {&letter, 1})) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = letter == quote ? '\0' : letter;
    } else {
      words.back() += letter == '\\' && quote != '\'' && at + 1 < line.size() ? line[++at] : letter;
    }
  }
  if (quote != 0) fail(ErrorCode::invalid_argument, "a quote is not closed", "write the command as a list");
  return words;
}

Restart parse_restart(const std::string& given) {
  if (given == "no") return {};
  if (given == "always" || given == "unless-stopped") return {Restart::When::always};
  const auto parts = split(given, ':');
  const auto maximum =
      parts.size() == 1 ? std::optional<std::uint32_t>{0} : parse_integer<std::uint32_t>(parts[1]);
  if (parts[0] == "on-failure" && parts.size() <= 2 && maximum) return {Restart::When::on_failure, *maximum};
  fail(ErrorCode::invalid_argument, in_quotes(given) + " is not a restart policy",
       "write no, always, unless-stopped, on-failure or on-failure:N");
}

double parse_cores(const std::string& given) {
  char* end = nullptr;
  const auto cores = std::strtod(given.c_str(), &end);
  if (!given.empty() && *end == '\0' && cores >= 0 && cores <= 4096) return cores;
  fail(ErrorCode::invalid_argument, in_quotes(given) + " is not a number of cores", "write it as 2 or 0.5");
}

// The last five only tune SELinux and Docker Desktop for a folder of the host's.
void take_volume_options(workspace::Volume& volume, std::string_view options) {
  for (const auto option : split(options, ',')) {
    if (std::ranges::count(split("ro rw nocopy z Z cached delegated consistent", ' '), option) == 0)
      fail(ErrorCode::invalid_argument, in_quotes(option) + " is not an option of a volume",
           "write ro, rw or nocopy");
    if (option == "ro" || option == "rw") volume.read_only = option == "ro";
    if (option == "nocopy") volume.starts_empty = true;
  }
}

class ComposeReader {
 public:
  ComposeReader(std::string_view text, const fs::path& file, const fs::path& task, Environment variables)
      : document_(text, file), task_(task), variables_(std::move(variables)) {}

  std::vector<Service> read(Service main) {
    const auto& top = document_.top();
    require_only(top, "services volumes name version");
    for (const auto& [name, node] : members(find(top, "volumes"))) {
      require_only(*node, "labels");
      volumes_.insert(name);
    }
    for (const auto& volume : main.volumes) volumes_.insert(volume.name);
    services_.push_back(std::move(main));
    for (const auto& [name, node] : members(find(top, "services"))) {
      if (name != main_service) services_.push_back({.name = host_name(*node, name)});
      if (services_.size() > limits::services)
        document_.refuse(*node, "there are over " + std::to_string(limits::services) + " services",
                         "join some");
      read_service(*node, name == main_service ? services_.front() : services_.back());
    }
    if (!services_.front().image.context.empty()) built_.emplace(main_service, services_.front().image);
    for (auto& service : services_) {
      if (const auto& name = service.image.reference; !name.empty() && built_.contains(name))
        service.image = built_.at(name);
    }
    check_names();
    check_dependencies();
    drop_unshared_volumes();
    return std::move(services_);
  }

 private:
  // Aliases and variables can make a small file stand for a great deal.
  std::string text(const YamlNode& node) {
    const auto& written = document_.scalar("this", node);
    auto value = document_.at(node, "a variable", [&] { return interpolate(written, variables_); });
    expanded_bytes_ += written.size() + value.size();
    if (expanded_bytes_ > 8 * limits::file_bytes)
      document_.refuse(node, "the file expands to too much", "use fewer aliases");
    return value;
  }

  template <typename Value, typename Parser>
  void take(const YamlNode& map, const std::string& key, Value& value, Parser parse) {
    if (const auto* node = find(map, key))
      value = document_.at(*node, key, [&, given = text(*node)] { return parse(given); });
  }

  void take(const YamlNode& map, const std::string& key, std::string& value) {
    if (const auto* node = find(map, key)) value = text(*node);
  }

  [[nodiscard]] std::vector<const YamlNode*> children(const YamlNode* node, YamlNode::Kind kind) const {
    if (node == nullptr || node->kind == YamlNode::Kind::null) return {};
    if (node->kind != kind)
      document_.refuse(*node, kind == YamlNode::Kind::map ? "this must be a map" : "this must be a list",
                       "see the Compose specification");
    if (node->items.size() > 2 * limits::compose_items)
      document_.refuse(*node, "this has too many items", "use fewer");
    std::vector<const YamlNode*> all(node->items.size());
    std::ranges::transform(node->items, all.begin(), [](const auto& item) { return item.get(); });
    return all;
  }

  [[nodiscard]] std::vector<const YamlNode*> items(const YamlNode* list) const {
    return children(list, YamlNode::Kind::list);
  }

  [[nodiscard]] std::vector<std::pair<std::string, const YamlNode*>> members(const YamlNode* map) const {
    const auto all = children(map, YamlNode::Kind::map);
    std::vector<std::pair<std::string, const YamlNode*>> pairs;
    for (std::size_t index = 0; index < all.size(); index += 2)
      pairs.emplace_back(all[index]->text, all[index + 1]);
    return pairs;
  }

  void require_only(const YamlNode& map, std::string_view keys) const {
    for (const auto& [key, node] : members(&map)) {
      if (key.starts_with("x-") || std::ranges::count(split(keys, ' '), key) > 0 ||
          (key == "privileged" && node->text == "false"))
        continue;
      document::fail_at(document_.file(), node->line, in_quotes(key) + " is refused: " + why_refused(key),
                        "remove it; the keys that work here are: " + std::string{keys},
                        ErrorCode::unsupported);
    }
  }

  [[nodiscard]] std::string host_name(const YamlNode& node, std::string name) const {
    document_.at(node, "services", [&] { wire::validate_name(name, "name for a service"); });
    return name;
  }

  Words words(const YamlNode& node) {
    if (node.kind == YamlNode::Kind::scalar)
      return document_.at(node, "command", [line = text(node)] { return split_words(line); });
    Words all;
    for (const auto* item : items(&node)) all.push_back(text(*item));
    return all;
  }

  // A name with no value takes the operator's, if it is listed.
  void read_assignments(const YamlNode* node, Environment& env) {
    const auto pass_on = [&](const std::string& name) {
      if (variables_.contains(name)) env[name] = variables_.at(name);
    };
    if (node != nullptr && node->kind == YamlNode::Kind::list) {
      for (const auto& word : words(*node)) {
        const auto equals = word.find('=');
        if (equals == std::string::npos) pass_on(word);
        if (equals != std::string::npos) env[word.substr(0, equals)] = word.substr(equals + 1);
      }
      return;
    }
    for (const auto& [name, value] : members(node)) {
      if (value->kind == YamlNode::Kind::null) pass_on(name);
      if (value->kind != YamlNode::Kind::null) env[name] = text(*value);
    }
  }

  ImageSource read_build(const YamlNode& node) {
    ImageSource image;
    std::string context = node.kind == YamlNode::Kind::scalar ? text(node) : ".";
    if (node.kind != YamlNode::Kind::scalar) {
      require_only(node, "context dockerfile args");
      take(node, "context", context);
      take(node, "dockerfile", image.dockerfile);
      read_assignments(find(node, "args"), image.arguments);
    }
    document_.at(node, "build", [&] {
      image.context = within_task(document_.file().parent_path() / context, task_);
      image.dockerfile =
          within_task(image.context / image.dockerfile, image.context).lexically_relative(image.context);
    });
    return image;
  }

  void read_healthcheck(const YamlNode& node, Service& service) {
    require_only(node, "test interval timeout retries start_period start_interval disable");
    auto& check = service.healthcheck.emplace();
    if (const auto* test = find(node, "test")) {
      check.argv = backend::healthcheck_argv(
          test->kind == YamlNode::Kind::scalar ? Words{"CMD-SHELL", text(*test)} : words(*test));
      service.skips_healthcheck = check.argv.empty();
    }
    take(node, "disable", service.skips_healthcheck, document::parse_switch);
    take(node, "interval", check.interval, parse_duration);
    take(node, "timeout", check.timeout, parse_duration);
    take(node, "start_period", check.start_period, parse_duration);
    take(node, "retries", check.retries, [](const std::string& given) {
      if (const auto count = parse_integer<std::uint16_t>(given)) return *count;
      fail(ErrorCode::invalid_argument, "'retries' is not a whole number", "write one up to 65535");
    });
  }

  void read_dependencies(const YamlNode* node, Service& service) {
    if (node != nullptr && node->kind == YamlNode::Kind::list) {
      for (const auto& name : words(*node)) service.depends_on.push_back({name});
      return;
    }
    constexpr auto conditions =
        names<Dependency::Until>("service_started", "service_healthy", "service_completed_successfully");
    for (const auto& [name, terms] : members(node)) {
      require_only(*terms, "condition restart required");
      service.depends_on.push_back({name});
      take(*terms, "condition", service.depends_on.back().until,
           [&](const std::string& given) { return conditions.parse(given, "a condition"); });
    }
  }

  // As under Compose, the services reach all of one another's ports, whichever they expose.
  void check_port(const YamlNode& node) {
    const auto given = text(node);
    const auto ends = split(std::string_view{given}.substr(0, given.find('/')), '-');
    if (!parse_integer<std::uint16_t>(ends.front()) || !parse_integer<std::uint16_t>(ends.back()))
      document_.refuse(node, in_quotes(given) + " is not a port", "write 8000, or 8000-8010/udp");
  }

  void read_volume(const YamlNode& node, Service& service) {
    workspace::Volume volume;
    std::string type = "volume";
    if (node.kind == YamlNode::Kind::scalar) {
      const auto given = text(node);
      const auto parts = split(given, ':');
      if (parts.size() == 1) return service.folders.push_back(given);
      volume = {.target = std::string{parts[1]}, .name = std::string{parts[0]}};
      if (parts.size() > 2)
        document_.at(node, "volumes", [&] {
          take_volume_options(volume, given.substr(parts[0].size() + parts[1].size() + 2));
        });
    } else {
      require_only(node, "type source target read_only");
      take(node, "type", type);
      take(node, "source", volume.name);
      take(node, "target", volume.target);
      take(node, "read_only", volume.read_only, document::parse_switch);
      if (volume.name.empty() && type != "bind") return service.folders.push_back(volume.target);
    }
    if (!volumes_.contains(volume.name)) {
      const bool is_path = type == "bind" || volume.name.find_first_of("/.~") == 0;
      document_.refuse(node,
                       is_path ? "the host path " + in_quotes(volume.name) + " is refused"
                               : "the volume " + in_quotes(volume.name) + " is not declared",
                       "COPY the files in a Dockerfile, or use a volume that the top-level 'volumes' names");
    }
    volume.target =
        document_.at(node, "volumes", [&] { return workspace::normal_guest_path(volume.target); });
    std::erase_if(service.volumes,
                  [&](const workspace::Volume& other) { return other.target == volume.target; });
    service.volumes.push_back(std::move(volume));
  }

  void read_limits(const YamlNode& node, Service& service) {
    take(node, "cpus", service.cpus, parse_cores);
    take(node, "mem_limit", service.memory, parse_size);
    take(node, "shm_size", service.shm_size, parse_size);
    const auto* deploy = find(node, "deploy");
    if (deploy != nullptr) require_only(*deploy, "resources");
    for (const auto& [kind, amounts] : members(deploy != nullptr ? find(*deploy, "resources") : nullptr)) {
      require_only(*amounts, "cpus memory");
      if (kind != "limits") continue;
      take(*amounts, "cpus", service.cpus, parse_cores);
      take(*amounts, "memory", service.memory, parse_size);
    }
  }

  void read_service(const YamlNode& node, Service& service) {
    require_only(node, service_keys);
    auto& image = service.image;
    if (const auto* build = find(node, "build")) {
      image = read_build(*build);
      if (const auto* tag = find(node, "image")) built_[text(*tag)] = image;
    } else if (const auto* named = find(node, "image"); named != nullptr && image.context.empty()) {
      image = {text(*named)};
    }
    if (image.reference.empty() && image.context.empty())
      document_.refuse(node, in_quotes(service.name) + " has no image", "give it 'image' or 'build'");
    read_assignments(find(node, "environment"), service.env);
    if (const auto* entrypoint = find(node, "entrypoint")) service.entrypoint = words(*entrypoint);
    if (const auto* command = find(node, "command")) service.command = words(*command);
    take(node, "restart", service.restart, parse_restart);
    take(node, "user", service.user);
    take(node, "working_dir", service.workdir, workspace::normal_guest_path);
    if (const auto* alias = find(node, "container_name"))
      service.aliases.push_back(host_name(*alias, text(*alias)));
    if (const auto* check = find(node, "healthcheck")) read_healthcheck(*check, service);
    read_dependencies(find(node, "depends_on"), service);
    for (const auto* port : items(find(node, "expose"))) check_port(*port);
    for (const auto* volume : items(find(node, "volumes"))) read_volume(*volume, service);
    read_limits(node, service);
  }

  void check_names() const {
    std::map<std::string, std::string> owners{{"localhost", "the loopback"}};
    for (const auto& service : services_) {
      auto names = service.aliases;
      names.push_back(service.name);
      for (const auto& name : names) {
        const auto& owner = owners.emplace(lower_case(name), in_quotes(service.name)).first->second;
        if (owner == in_quotes(service.name)) continue;
        document_.refuse(
            document_.top(),
            in_quotes(name) + " would be the name of both " + owner + " and " + in_quotes(service.name),
            "rename the service, or change its 'container_name'");
      }
    }
  }

  void check_dependencies() const {
    std::set<std::string> ready;
    const auto is_ready = [&](const Dependency& one) { return ready.contains(one.service); };
    for (auto rounds = services_.size(); rounds > 0; --rounds) {
      for (const auto& service : services_) {
        if (std::ranges::all_of(service.depends_on, is_ready)) ready.insert(service.name);
      }
    }
    for (const auto& service : services_) {
      const auto stuck = std::ranges::find_if_not(service.depends_on, is_ready);
      if (stuck == service.depends_on.end()) continue;
      document_.refuse(document_.top(),
                       in_quotes(service.name) + " depends on " + in_quotes(stuck->service) +
                           ", which is missing or in a circle",
                       "correct 'depends_on'");
    }
  }

  // A container's own files serve as well, and are in its snapshot.
  void drop_unshared_volumes() {
    std::multiset<std::string> uses;
    for (const auto& service : services_) {
      for (const auto& volume : service.volumes) uses.insert(volume.name);
    }
    const auto is_plain_folder = [&](const workspace::Volume& one) {
      return uses.count(one.name) == 1 && !one.read_only && !one.starts_empty;
    };
    for (auto& service : services_) {
      for (const auto& volume : service.volumes) {
        if (is_plain_folder(volume)) service.folders.push_back(volume.target);
      }
      std::erase_if(service.volumes, is_plain_folder);
    }
  }

  document::YamlDocument document_;
  const fs::path& task_;
  Environment variables_;
  std::set<std::string> volumes_;
  /// By the names under which other services can ask for them.
  std::map<std::string, ImageSource> built_;
  std::vector<Service> services_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

std::vector<Service> read_compose(std::string_view text, const fs::path& file, const fs::path& task,
                                  Service main, Environment variables) {
  return ComposeReader{text, file, task, std::move(variables)}.read(std::move(main));
}

fs::path within_task(const fs::path& path, const fs::path& task) {
  // Whether a path outside exists is not told.
  std::error_code error;
  auto resolved = fs::weakly_canonical(path, error);
  if (error || !workspace::is_within(resolved, task))
    fail(ErrorCode::invalid_argument, printable(path.string()) + " leads out of the task",
         "copy it into the task");
  if (!exists(path, error))
    fail(ErrorCode::invalid_argument, printable(path.string()) + " is missing", "add it to the task");
  return resolved;
}

}  // namespace sandboxctl::group
