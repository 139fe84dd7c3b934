#include <algorithm>
#include <charconv>

#include <sandboxctl/spec_file.h>

#include "base/text.h"
#include "document/source_file.h"
#include "spec/build_secret.h"

namespace sandboxctl {
namespace {

namespace fs = std::filesystem;
using Shape = SpecField::Shape;
using Setter = decltype(SpecField::set);

template <typename Number>
Number parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) {
    fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a number that fits",
         std::is_integral_v<Number> ? "write a whole number, such as 512" : "write it as 2 or 0.5");
  }
  return value;
}

std::string as_it_is(const std::string& text) { return text; }

template <typename Value, typename Parser>
Setter store(Value Spec::* member, Parser parse) {
  return [=](Spec& spec, const std::string& text, const fs::path&) { spec.*member = parse(text); };
}

template <typename Value, typename Parser>
Setter append(std::vector<Value> Spec::* member, Parser parse) {
  return [=](Spec& spec, const std::string& text, const fs::path&) { (spec.*member).push_back(parse(text)); };
}

void add_pair(std::map<std::string, std::string>& pairs, const std::string& pair) {
  const auto equals = pair.find('=');
  if (equals == std::string::npos) {
    fail(ErrorCode::invalid_argument, in_quotes(pair) + " has no value", "write NAME=VALUE");
  }
  pairs[pair.substr(0, equals)] = pair.substr(equals + 1);
}

void add_mount(Spec& spec, const std::string& text, const fs::path& base) {
  auto& mount = spec.mounts.emplace_back(parse_mount(text));
  mount.host = document::path_from(base, mount.host);
}

void add_env_file(Spec& spec, const std::string& file, const fs::path& base) {
  load_env_file(spec, document::path_from(base, file));
}

fs::path named_path(const std::string& path, const fs::path& base) {
  if (path.empty()) fail(ErrorCode::invalid_argument, "the path is empty", "write . for this folder");
  return document::path_from(base, path);
}

void set_build(Spec& spec, const std::string& path, const fs::path& base) {
  spec.build = named_path(path, base);
}

void add_compose(Spec& spec, const std::string& path, const fs::path& base) {
  spec.compose.push_back(named_path(path, base));
}

void set_devcontainer(Spec& spec, const std::string& path, const fs::path& base) {
  if (path != "false") spec.devcontainer = named_path(path == "true" ? "." : path, base);
}

void add_build_secret(Spec& spec, const std::string& text, const fs::path& base) {
  const auto secret = spec::parse_build_secret(text);
  spec.build_secrets.push_back(secret.file.empty()
                                   ? text
                                   : "id=" + secret.id +
                                         ",src=" + absolute(document::path_from(base, secret.file)).string());
}

Setter add_variable_to(Environment Spec::* member) {
  return [=](Spec& spec, const std::string& pair, const fs::path&) { add_variable(spec.*member, pair); };
}

void add_tool(Spec& spec, const std::string& name_or_file, const fs::path& base) {
  spec.tools.push_back(load_tool(name_or_file, base));
}

void set_policy(Spec& spec, const std::string& file, const fs::path& base) {
  spec.policy = load_policy(document::path_from(base, file));
}

void add_label(Spec& spec, const std::string& pair, const fs::path& /*base*/) { add_pair(spec.labels, pair); }

std::vector<SpecField> fields_of_contents() {
  using enum SpecField::Shape;
  return {
      {"image", "--image", one, "REF", "An image or an alias (default: the Python dev container)",
       store(&Spec::image, as_it_is)},
      {"build", "--build", one, "DIR", "Build the Dockerfile in this folder, in place of --image", set_build},
      {"pull", "--pull", one, "WHEN", "missing (default), always or never",
       store(&Spec::pull, parse_pull_policy)},
      {"platform", "--platform", one, "PLATFORM", "The image's platform, such as linux/arm64",
       store(&Spec::platform, as_it_is)},
      {"name", "--name", one, "NAME", "The sandbox's name (default: a random one)",
       store(&Spec::name, as_it_is)},
      {"mounts", "--mount", list, "HOST[:GUEST][:MODE]",
       "Mount at GUEST (default: /workspace) as cow, rw, ro or copy (default: cow; under a policy, copy)",
       add_mount},
      {"workdir", "-w,--workdir", one, "DIR", "Where commands start (default: the first mount)",
       store(&Spec::workdir, as_it_is)},
      {"env_files", "--env-file", list, "FILE", "Set the variables in a file of NAME=VALUE lines",
       add_env_file},
      {"env", "-e,--env", pairs, "NAME[=VALUE]", "Set a variable for every command",
       add_variable_to(&Spec::env)},
      {"show_secrets", "--show-secret", list, "PATTERN",
       "Give the agent this secret file of a mount, such as .env", append(&Spec::show_secrets, as_it_is)},
      {"plain_env", "--plain-env", on_off, "",
       "Set none of sandboxctl's own variables, such as PAGER and EDITOR",
       store(&Spec::plain_env, document::parse_switch)},
      {"init", "--init", list, "LINE", "Run this in each new or replaced shell",
       append(&Spec::init, as_it_is)},
      {"labels", "--label", pairs, "NAME=VALUE", "Label the container", add_label},
      {"network", "--network", one, "NETWORK",
       "public (default: no private address), open, none, or one of the engine's networks",
       store(&Spec::network, as_it_is)},
      {"allow_hosts", "--allow-host", list, "HOST[:PORT]",
       "Let the public network reach this private name, address or range",
       append(&Spec::allow_hosts, as_it_is)},
      {"policy", "--policy", one, "FILE", "Allow only what this policy does, through a gateway on the host",
       set_policy},
      {"providers", "--provider", list, "PROFILE[:REPO,...]",
       "The same for none, github-read, github-publish, gitlab-read or gitlab-publish",
       append(&Spec::providers, as_it_is)},
      {"publish", "--publish", list, "[LOCAL:]PORT",
       "Publish a TCP port on 127.0.0.1; a LOCAL of 0 picks one", append(&Spec::publish, parse_port)},
      {"route", "--route", one, "ROUTE", "How to reach the server: auto (default), socket, tunnel or tcp",
       store(&Spec::route, parse_route)},
      {"run_entrypoint", "--run-entrypoint", on_off, "", "Also run the image's own command",
       store(&Spec::run_entrypoint, document::parse_switch)},
      {"packages", "--package", list, "NAME", "Install one of the distribution's packages, if it is missing",
       append(&Spec::packages, as_it_is)},
      {"tools", "--tool", list, "NAME|FILE", "Install a built-in tool, or one from a YAML file", add_tool},
  };
}

std::vector<SpecField> fields_of_projects() {
  using enum SpecField::Shape;
  return {
      {"build_args", "--build-arg", pairs, "NAME[=VALUE]", "Give the build this argument",
       add_variable_to(&Spec::build_args)},
      {"build_target", "--build-target", one, "STAGE", "Build only up to this stage",
       store(&Spec::build_target, as_it_is)},
      {"build_secrets", "--build-secret", list, "id=ID,src=FILE",
       "Give the build this secret, or with env=NAME a variable's value", add_build_secret},
      {"compose", "--compose", list, "FILE",
       "Run the services of this Compose file, or of the one in this folder", add_compose},
      {"service", "--service", one, "NAME", "The service that is the sandbox",
       store(&Spec::service, as_it_is)},
      {"profiles", "--profile", list, "NAME", "Also run the services of this Compose profile",
       append(&Spec::profiles, as_it_is)},
      {"devcontainer", "--devcontainer", one, "[PATH]",
       "Start as this devcontainer.json says (default: that of this folder)", set_devcontainer},
      {"variables", "--var", pairs, "NAME[=VALUE]",
       "Let a Compose file or devcontainer.json read this variable", add_variable_to(&Spec::variables)},
      {"skipped_keys", "--skip-key", list, "KEY",
       "Leave out this key or mount of such a file, rather than refuse it",
       append(&Spec::skipped_keys, as_it_is)},
  };
}

std::vector<SpecField> fields_of_rights() {
  using enum SpecField::Shape;
  return {
      {"sudo", "--sudo", on_off, "", "Let the agent use sudo, with no password",
       store(&Spec::sudo, document::parse_switch)},
      {"root", "--root", on_off, "", "Make the agent root", store(&Spec::root, document::parse_switch)},
      {"cap_add", "--cap-add", list, "CAP", "Give root in the sandbox this capability",
       append(&Spec::cap_add, as_it_is)},
      {"runtime", "--runtime", one, "NAME", "Use this OCI runtime or RuntimeClass, such as runsc",
       store(&Spec::runtime, as_it_is)},
      {"cpus", "--cpus", one, "N", "The most cores to use", store(&Spec::cpus, parse_number<double>)},
      {"memory", "--memory", one, "SIZE", "The most memory to use", store(&Spec::memory, parse_size)},
      {"pids", "--pids", one, "N", "The most processes and threads (default: 4096)",
       store(&Spec::pids, parse_number<std::uint32_t>)},
      {"shm_size", "--shm-size", one, "SIZE", "The size of /dev/shm (default: 1GiB)",
       store(&Spec::shm_size, parse_size)},
      {"ttl", "--ttl", one, "DURATION", "End the sandbox after this long", store(&Spec::ttl, parse_duration)},
      {"idle_timeout", "--idle-timeout", one, "DURATION", "End it after this long with no command or call",
       store(&Spec::idle_timeout, parse_duration)},
      {"discard_work", "--discard-work", on_off, "",
       "Drop unapplied work when the sandbox ends, rather than save it",
       store(&Spec::discard_work, document::parse_switch)},
      {"start_timeout", "--start-timeout", one, "DURATION",
       "How long to wait for the sandbox to get ready (default: 60s)",
       store(&Spec::start_timeout, parse_duration)},
  };
}

std::vector<SpecField> fields_of_placement() {
  using enum SpecField::Shape;
  const auto select = [](Spec& spec, const std::string& pair, const fs::path&) {
    add_pair(spec.node_selector, pair);
  };
  return {
      {"pull_secrets", "--pull-secret", list, "NAME", "On Kubernetes, pull the image with this Secret",
       append(&Spec::pull_secrets, as_it_is)},
      {"node_selector", "--node-selector", pairs, "NAME=VALUE", "On Kubernetes, use a node with this label",
       select},
      {"tolerations", "--toleration", list, "KEY[=VALUE][:EFFECT]", "On Kubernetes, tolerate this taint",
       append(&Spec::tolerations, as_it_is)},
      {"registry", "--registry", one, "HOST[/PATH]", "On Kubernetes, push built images here",
       store(&Spec::registry, as_it_is)},
  };
}

}  // namespace

void add_variable(Environment& env, const std::string& assignment) {
  const auto* inherited = contains(assignment, "=") ? nullptr : std::getenv(assignment.c_str());
  add_pair(env, inherited != nullptr ? assignment + "=" + inherited : assignment);
}

Port parse_port(std::string_view text) {
  const auto parts = split(text, ':');
  const auto local = parse_integer<std::uint16_t>(parts.front());
  const auto guest = parse_integer<std::uint16_t>(parts.back()).value_or(0);
  if (parts.size() > 2 || !local || guest == 0) {
    fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a port",
         "write [LOCAL:]PORT, each up to 65535; LOCAL is always on 127.0.0.1, and 0 picks a free one");
  }
  return {.guest = guest, .local = *local};
}

std::vector<SpecField> spec_fields() {
  auto fields = fields_of_contents();
  std::ranges::move(fields_of_projects(), std::back_inserter(fields));
  std::ranges::move(fields_of_rights(), std::back_inserter(fields));
  std::ranges::move(fields_of_placement(), std::back_inserter(fields));
  return fields;
}

}  // namespace sandboxctl
