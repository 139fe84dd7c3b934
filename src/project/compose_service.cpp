#include "project/compose_service.h"

#include "base/names.h"
#include "base/text.h"
#include "document/source_file.h"
#include "provision/images.h"
#include "spec/env_file.h"
#include "spec/privileges.h"
#include "wire/requests.h"
#include "workspace/mounts.h"

namespace sandboxctl::project {
namespace {

// Nothing inside could tell these, since the server is the init and every service is killed at the end.
constexpr auto keys_without_effect =
    "annotations attach develop extends init labels logging mem_reservation profiles stop_grace_period "
    "stop_signal";

Restart parse_restart(const std::string& given) {
  if (given == "no" || given == "false") return {};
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

std::uint32_t parse_count(const std::string& given) {
  if (const auto count = parse_integer<std::uint32_t>(given == "-1" ? "0" : given)) return *count;
  fail(ErrorCode::invalid_argument, in_quotes(given) + " is not a whole number", "write one such as 3");
}

// Each build is brought up to date anyway.
PullPolicy parse_pull(const std::string& given) {
  return given == "build" || given == "if_not_present" ? PullPolicy::missing : parse_pull_policy(given);
}

std::string parse_platform(const std::string& given) {
  provision::architecture_of(given);
  return given;
}

// A name that is one of our aliases means the image of that name here.
std::string parse_image(const std::string& given) {
  return provision::resolve_image(given) == given ? given : given + ":latest";
}

Words words_of(const Node& node) {
  auto words = node.kind == Node::Kind::scalar ? split_words(node.text) : node.texts();
  wire::validate_text(join(words, " "), "a command");
  return words;
}

void require_one_replica(const Node& node) {
  if (node.scalar() != "1")
    fail(ErrorCode::unsupported, "a service runs exactly once", "write 1, or put it in a profile");
}

}  // namespace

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

void ServiceReader::read(const Node& node) {
  auto keys = command_keys();
  for (auto more : {limit_keys(), mount_keys(), network_keys()})
    std::ranges::move(more, std::back_inserter(keys));
  Environment from_files;
  keys.push_back(
      {"env_file", each(Node::Kind::list, [&](const Node& one) { read_env_file(one, from_files); })});
  project_.read_keys(node, keys, keys_without_effect);
  // The user skips this key to keep the agent from being root, and not to make the other services root.
  if (const auto* user = node.find("user");
      user != nullptr && !is_agents_ && project_.skips(user->shown_key()))
    project_.attempt(*user, [&] { read_user(*user); });
  service_.env.merge(from_files);
  if (!service_.image.context.empty()) service_.image.reference.clear();
  if (service_.image.is_given() || node.find("image") != nullptr || node.find("build") != nullptr) return;
  project_.note_fault(node, in_quotes(service_.name) + " has no image", "give it 'image' or 'build'");
}

std::function<void(const Node&)> ServiceReader::each(Node::Kind kind,
                                                     std::function<void(const Node&)> read_item) {
  return [this, kind, read_item = std::move(read_item)](const Node& node) {
    for (const auto& item : kind == Node::Kind::map ? node.map() : node.list())
      project_.attempt(item.shown_key().empty() ? item.as(node.shown_key()) : item, [&] { read_item(item); });
  };
}

const Node& ServiceReader::declared(const std::string& section, const std::string& name) const {
  if (const auto* all = tree_.find(section)) {
    if (const auto found = std::ranges::find(all->items, name, &Node::key); found != all->items.end())
      return *found;
  }
  fail(ErrorCode::invalid_argument, in_quotes(name) + " is not declared",
       "add it to the top-level " + in_quotes(section));
}

ServiceReader::Keys ServiceReader::command_keys() {
  auto& service = service_;
  return {{"image", store(service.image.reference, parse_image)},
          {"build", [this](const Node& node) { read_build(node); }},
          {"platform", store(service.image.platform, parse_platform)},
          {"pull_policy", store(service.image.pull, parse_pull)},
          {"environment", [&](const Node& node) { read_assignments(node, service.env); }},
          {"entrypoint", [&](const Node& node) { service.entrypoint = words_of(node); }},
          {"command", [&](const Node& node) { service.command = words_of(node); }},
          {"user", [this](const Node& node) { read_user(node); }},
          {"working_dir", store(service.workdir, workspace::normal_guest_path)},
          {"restart", store(service.restart, parse_restart)},
          {"tty", store(service.has_terminal, document::parse_switch)},
          {"stdin_open", store(service.keeps_stdin, document::parse_switch)},
          {"healthcheck", [this](const Node& node) { read_health(node); }},
          {"depends_on", each(Node::Kind::map, [this](const Node& node) { read_dependency(node); })}};
}

ServiceReader::Keys ServiceReader::limit_keys() {
  const auto add_capability = [this](const Node& node) {
    for (const auto& name : node.texts()) read_added_capability(node, spec::normal_capability(name));
  };
  const auto drop_capability = [this](const Node& node) {
    service_.cap_drop.push_back(spec::normal_capability(node.scalar()));
  };
  const auto take_option = [this](const Node& node) {
    for (const auto& option : node.texts()) {
      if (!option.starts_with("no-new-privileges")) {
        project_.refuse_key(node, in_quotes(option) + " gives a container more privilege");
      } else {
        service_.forbids_new_privileges = !option.ends_with("false");
      }
    }
  };
  return {{"cpus", store(service_.cpus, parse_cores)},
          {"mem_limit", store(service_.memory, parse_size)},
          {"shm_size", store(service_.shm_size, parse_size)},
          {"pids_limit", store(service_.pids, parse_count)},
          {"scale", require_one_replica},
          {"deploy", [this](const Node& node) { read_deploy(node); }},
          {"cap_add", add_capability},
          {"cap_drop", each(Node::Kind::list, drop_capability)},
          {"security_opt", take_option}};
}

void ServiceReader::read_added_capability(const Node& node, const std::string& name) {
  const auto is_granted = [&](const std::string& one) { return one == name || one == "ALL"; };
  if (spec::is_usual_capability(name) || std::ranges::any_of(project_.flags.cap_add, is_granted)) {
    service_.cap_add.push_back(name);
  } else {
    project_.refuse_key(node, name + " gives a container more privilege", "--cap-add " + name);
  }
}

void ServiceReader::read_user(const Node& node) {
  const auto name = split(node.scalar(), ':').front();
  if (is_agents_ && !project_.flags.root && (name == "root" || parse_integer<unsigned>(name) == 0U))
    return project_.refuse_key(node, "it makes the agent root", "--root");
  service_.user = node.text;
}

void ServiceReader::read_deploy(const Node& node) {
  const auto limits = [this](const Node& amounts) {
    project_.read_keys(amounts, {{"cpus", store(service_.cpus, parse_cores)},
                                 {"memory", store(service_.memory, parse_size)},
                                 {"pids", store(service_.pids, parse_count)}});
  };
  const auto reservations = [this](const Node& amounts) { project_.read_keys(amounts, {}, "cpus memory"); };
  const auto resources = [&](const Node& kinds) {
    project_.read_keys(kinds, {{"limits", limits}, {"reservations", reservations}});
  };
  project_.read_keys(node, {{"resources", resources}, {"replicas", require_one_replica}}, "labels");
}

void ServiceReader::read_build(const Node& node) {
  auto& image = service_.image;
  const auto* context = node.find("context");
  auto folder = context != nullptr ? *context : node.derive(Node::Kind::scalar, ".");
  if (contains(folder.scalar(), "://") || folder.text.starts_with("git@"))
    fail(ErrorCode::unsupported, "a context that is a URL is not supported", "clone it into the project");
  std::string dockerfile = "Dockerfile";
  const auto add_secret = [&](const Node& secret) {
    std::string name = secret.text, id;
    if (secret.kind != Node::Kind::scalar)
      project_.read_keys(secret, {{"source", store(name)}, {"target", store(id)}});
    const auto source = declared_file("secrets", name);
    wire::validate_name(id.empty() ? name : id, "secret's id");
    image.secrets[id.empty() ? name : id] =
        source.kind == ServiceMount::Kind::text ? source.source : project_.read({}, source.source);
  };
  const auto take_network = [&](const Node& network) {
    if (network.scalar() == "default" || (network.text == "host" && project_.trusts("build.network"))) return;
    project_.refuse_key(network, "a build gets the public network at most",
                        network.text == "host" ? "--trust-key build.network" : "");
  };
  project_.read_keys(
      node,
      {{"dockerfile", store(dockerfile)},
       {"dockerfile_inline", store(image.dockerfile_text)},
       {"args", [&](const Node& one) { read_assignments(one, image.arguments); }},
       {"target", store(image.target)},
       {"secrets", each(Node::Kind::list, add_secret)},
       {"network", take_network},
       {"no_cache", [&](const Node& one) { image.uses_cache = !one.flag(); }},
       {"pull", [&](const Node& one) { image.pull = one.flag() ? PullPolicy::always : image.pull; }}},
      "context cache_from labels tags");
  image.context = project_.resolve_existing(folder.origin->base, folder.text);
  if (!is_directory(image.context))
    fail(ErrorCode::invalid_argument, "the context is not a folder", "name the file with 'dockerfile'");
  image.dockerfile = image.context / "dockerfile_inline";
  if (!image.dockerfile_text.empty()) return;
  project_.read(image.context, dockerfile);
  image.dockerfile = project_.resolve(image.context, dockerfile);
}

void ServiceReader::read_env_file(const Node& node, Environment& env) {
  std::string path = node.text;
  bool is_required = true;
  if (node.kind != Node::Kind::scalar)
    project_.read_keys(node,
                       {{"path", store(path)}, {"required", store(is_required, document::parse_switch)}});
  const auto& base = node.origin->base;
  if (project_.skips(path) || (!is_required && !exists(project_.resolve(base, path)))) return;
  const auto look_up = [&](const std::string& name, document::IfUnset if_unset) {
    if (!env.contains(name)) return project_.look_up(name, if_unset);
    return std::optional{project_.look_up(name, document::IfUnset::has_default).value_or(env.at(name))};
  };
  for (auto& [name, value] :
       spec::parse_compose_env_file(project_.read(base, path), (base / path).lexically_normal(), look_up)) {
    project_.count(value.size());
    env[name] = std::move(value);
  }
}

// A name with no value takes that of the variable, if there is one.
void ServiceReader::read_assignments(const Node& node, Environment& env) {
  each(Node::Kind::map, [&](const Node& item) {
    const auto value = item.kind == Node::Kind::null
                           ? project_.look_up(item.key, document::IfUnset::has_default)
                           : item.scalar();
    wire::validate_environment({{item.key, value.value_or("")}});
    if (value) env[item.key] = *value;
  })(node);
}

void ServiceReader::read_health(const Node& node) {
  auto& health = service_.health;
  const auto read_test = [&](const Node& test) {
    const auto words = test.kind == Node::Kind::scalar ? Words{"CMD-SHELL", test.text} : test.texts();
    health.argv = backend::healthcheck_argv(words);
    if (words == Words{"NONE"}) health.is_disabled = true;
    if (!words.empty() && words.front() != "NONE" &&
        (!words.front().starts_with("CMD") || health.argv.empty()))
      fail(ErrorCode::invalid_argument, "a list must be CMD or CMD-SHELL with a command, or NONE",
           "write it as one line");
  };
  project_.read_keys(node, {{"test", read_test},
                            {"disable", [&](const Node& one) { health.is_disabled |= one.flag(); }},
                            {"interval", store(health.interval, parse_duration)},
                            {"timeout", store(health.timeout, parse_duration)},
                            {"start_period", store(health.start_period, parse_duration)},
                            {"start_interval", store(health.start_interval, parse_duration)},
                            {"retries", store(health.retries, parse_count)}});
}

// `restart` concerns only Compose's own commands.
void ServiceReader::read_dependency(const Node& node) {
  const auto parse_condition = [](const std::string& given) {
    return names<Dependency::Until>("service_started", "service_healthy", "service_completed_successfully")
        .parse(given, "a condition");
  };
  Dependency needed{node.key};
  project_.read_keys(node,
                     {{"condition", store(needed.until, parse_condition)},
                      {"required", store(needed.is_required, document::parse_switch)}},
                     "restart");
  service_.depends_on.push_back(std::move(needed));
}

}  // namespace sandboxctl::project
