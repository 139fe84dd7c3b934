#include "eval/task/task_file.h"

#include <arpa/inet.h>

#include <cmath>

#include "base/names.h"
#include "base/text.h"
#include "document/source_file.h"
#include "eval/limits.h"
#include "eval/task/files.h"
#include "eval/task/misspelled_keys.h"
#include "eval/task/toml.h"
#include "policy/rules.h"
#include "project/compose.h"
#include "project/compose_tree.h"
#include "wire/limits.h"
#include "wire/requests.h"
#include "workspace/mounts.h"

namespace sandboxctl::eval {
namespace {

using wire::Json;
using namespace std::chrono_literals;

constexpr auto compose_name = "docker-compose.yaml";

[[noreturn]] void refuse_value(const std::string& message, const std::string& hint) {
  fail(ErrorCode::invalid_argument, printable(message), hint);
}

// In task.toml only a whole value can be `${NAME}` or `${NAME:-DEFAULT}`.
std::string expand_whole(const std::string& value, const Environment& variables) {
  if (!value.starts_with("${") || !value.ends_with('}')) return value;
  const auto inside = value.substr(2, value.size() - 3);
  const auto name = inside.substr(0, inside.find(":-"));
  if (name.empty() || name.find_first_of(":}") != std::string::npos) return value;
  if (variables.contains(name)) return variables.at(name);
  if (name != inside) return inside.substr(name.size() + 2);
  fail(ErrorCode::invalid_argument, "it needs the variable " + printable(name) + ", which was not listed",
       project::how_to_list_variable);
}

// This is one table of task.toml.
class Table {
 public:
  explicit Table(const Json& json) : json_(json), fields_(json, ErrorCode::invalid_argument) {}

  [[nodiscard]] const Json& json() const { return json_; }
  [[nodiscard]] bool has(const std::string& key) const { return fields_.has(key); }
  [[nodiscard]] const Json& at(const std::string& key) const { return json_.at(key); }
  [[nodiscard]] wire::Fields fields() const { return fields_; }
  [[nodiscard]] std::string text(const std::string& key, std::string_view fallback = {}) const {
    return fields().text(key, fallback);
  }

  [[nodiscard]] Table table(const std::string& key) const {
    static const auto empty = Json::object();
    fields().object(key);
    return Table{has(key) ? at(key) : empty};
  }

  [[nodiscard]] std::vector<Table> tables(const std::string& key) const {
    if (fields().objects(key).empty()) return {};
    return std::vector<Table>(at(key).begin(), at(key).end());
  }

  [[nodiscard]] std::optional<double> amount(const std::string& key, double maximum) const {
    if (!has(key)) return std::nullopt;
    const auto value = fields().number(key);
    if (value >= 0 && value <= maximum) return value;
    refuse_value(in_quotes(key) + " is out of range",
                 "write a number from 0 to " + std::to_string(std::llround(maximum)));
  }

  [[nodiscard]] std::optional<Duration> seconds(const std::string& key) const {
    const auto value = amount(key, std::chrono::duration<double>{wire::limits::timeout}.count());
    return value ? std::optional{Duration{std::llround(*value * 1000)}} : std::nullopt;
  }

  // `memory = "2G"` is the older spelling of `memory_mb = 2048`.
  [[nodiscard]] std::optional<std::uint64_t> size(const std::string& key) const {
    const auto megabytes = amount(key + "_mb", 1e12);
    const auto bytes = megabytes ? std::optional{static_cast<std::uint64_t>(*megabytes) * MiB} : std::nullopt;
    if (!has(key)) return bytes;
    const auto older = parse_size(text(key));
    if (bytes && *bytes != older)
      refuse_value(in_quotes(key) + " and " + in_quotes(key + "_mb") + " differ", "keep the second");
    return older;
  }

  [[nodiscard]] std::string user(const std::string& fallback = {}) const {
    return has("user") && at("user").is_number_integer() ? at("user").dump() : text("user", fallback);
  }

 private:
  const Json& json_;
  wire::Fields fields_;
};

// A rule of the gateway names one host, so only a small range can be listed.
std::vector<std::string> addresses_in(const std::string& range) {
  const auto slash = range.find('/');
  const auto prefix = parse_integer<unsigned>(range.substr(slash + 1)).value_or(0);
  in_addr first{};
  if (prefix < 22 || prefix > 32 || ::inet_pton(AF_INET, range.substr(0, slash).c_str(), &first) != 1)
    refuse_value("the range " + in_quotes(range) + " in 'allowed_hosts' is not supported",
                 "list names, or IPv4 ranges from /22 to /32");
  std::vector<std::string> all(1U << (32 - prefix));
  auto next = ntohl(first.s_addr) >> (32 - prefix) << (32 - prefix);
  for (auto& text : all) {
    const in_addr address{htonl(next++)};
    std::array<char, INET_ADDRSTRLEN> buffer{};
    text = ::inet_ntop(AF_INET, &address, buffer.data(), buffer.size());
  }
  return all;
}

std::optional<NetworkMode> read_network_mode(const Table& table) {
  constexpr auto modes = names<NetworkMode::Kind>("public", "no-network", "allowlist");
  NetworkMode network_mode{modes.parse(table.text("network_mode", "public"), "a network_mode")};
  for (const auto& host : table.fields().texts("allowed_hosts")) {
    if (network_mode.kind != NetworkMode::Kind::listed)
      refuse_value("'allowed_hosts' needs the network_mode 'allowlist'", "set that, or remove it");
    for (const auto& one : contains(host, "/") ? addresses_in(host) : std::vector{host}) {
      network_mode.hosts.push_back(
          policy::parse_host_pattern(std::ranges::count(one, ':') > 1 ? "[" + one + "]" : one));
    }
  }
  if (table.has("network_mode")) return network_mode;
  if (table.has("allow_internet") && !table.fields().flag("allow_internet"))
    return NetworkMode{NetworkMode::Kind::none};
  return std::nullopt;
}

std::optional<backend::Healthcheck> read_healthcheck(const Table& owner) {
  if (!owner.has("healthcheck")) return std::nullopt;
  const auto table = owner.table("healthcheck");
  table.fields().require("command");
  return backend::Healthcheck{
      .argv = {"bash", "-c", table.text("command")},
      .interval = table.seconds("interval_sec").value_or(5s),
      .timeout = table.seconds("timeout_sec").value_or(30s),
      .start_period = table.seconds("start_period_sec").value_or(0s),
      .retries = table.has("retries") ? table.fields().integer("retries", 0, UINT16_MAX) : 3};
}

Artifact read_artifact(const Json& entry) {
  Artifact artifact;
  if (entry.is_string()) {
    artifact.source = entry.get<std::string>();
  } else {
    const Table table{entry};
    artifact = {table.text("source"), table.text("destination"), table.text("service", main_service),
                table.fields().texts("exclude")};
  }
  const auto climbs = [](const std::string& path) {
    return std::ranges::count(split(path, '/'), "..") > 0 || contains(path, {"\0", 1});
  };
  const auto is_absolute = artifact.destination.starts_with('/');
  if (artifact.destination.empty()) artifact.destination = artifact.source;
  if (!climbs(artifact.destination))
    artifact.destination = workspace::normal_guest_path("/" + artifact.destination).substr(1);
  if (climbs(artifact.source) || climbs(artifact.destination) || is_absolute || artifact.source.empty() ||
      artifact.destination.empty() || artifact.destination == "manifest.json") {
    refuse_value("the artifact " + in_quotes(artifact.source) + " cannot be taken",
                 "use no '..', and a destination that is relative and not manifest.json");
  }
  return artifact;
}

void add_evidence(Step& step, const Table& table) {
  if (table.has("artifacts") && !table.at("artifacts").is_array())
    refuse_value("'artifacts' must be an array", "put it in brackets");
  if (table.has("artifacts"))
    std::ranges::transform(table.at("artifacts"), std::back_inserter(step.artifacts), read_artifact);
  for (const auto& hook : table.table("verifier").tables("collect")) {
    hook.fields().require("command");
    step.hooks.push_back({hook.text("command"), hook.text("service", main_service), hook.user(),
                          hook.seconds("timeout_sec").value_or(60s)});
  }
}

Rewards read_min_reward(const Table& step) {
  if (!step.has("min_reward")) return {};
  if (!step.at("min_reward").is_object()) return {{"reward", step.fields().number("min_reward")}};
  Rewards least;
  for (const auto& item : step.at("min_reward").items())
    least[item.key()] = step.table("min_reward").fields().number(item.key());
  return least;
}

std::optional<bool> wants_separate(const Table& verifier) {
  if (!verifier.has("environment_mode"))
    return verifier.has("environment") ? std::optional{true} : std::nullopt;
  const bool is_separate =
      names<bool>("shared", "separate").parse(verifier.text("environment_mode"), "an environment_mode");
  if (!is_separate && verifier.has("environment"))
    refuse_value("a shared verifier has no [verifier.environment]", "remove one of the two");
  return is_separate;
}

bool defines_image(const fs::path& folder) {
  return exists(folder / "Dockerfile") || exists(folder / compose_name);
}

class TaskReader {
 public:
  TaskReader(const fs::path& folder, const Json& json, const TaskContext& context)
      : folder_(folder), top_(json), context_(context) {}

  [[nodiscard]] std::string name() const {
    return top_.table("task").text("name", folder_.filename().string());
  }

  [[nodiscard]] Task read() const {
    refuse_misspelled_keys(top_.json());
    Task task{.name = name(), .folder = folder_, .environment = agent_environment(top_.table("environment"))};
    task.takes_final_reward =
        names<bool>("mean", "final")
            .parse(top_.text("multi_step_reward_strategy", "mean"), "a multi_step_reward_strategy");
    const auto steps = top_.tables("steps");
    if (steps.size() > limits::steps)
      refuse_value("it has over " + std::to_string(limits::steps) + " steps", "split the task");
    for (const auto& table : steps) {
      wire::validate_name(table.text("name"), "name for a step");
      if (std::ranges::count(task.steps, table.text("name"), &Step::name) > 0)
        refuse_value("two steps are named " + in_quotes(table.text("name")), "rename one");
      task.steps.push_back(read_step(table));
    }
    if (steps.empty()) task.steps.push_back(read_step(top_.table("")));
    return task;
  }

 private:
  [[nodiscard]] Environment variables_in(const Table& table) const {
    auto env = table.fields().text_map("env");
    for (auto& entry : env) entry.second = expand_whole(entry.second, context_.variables);
    wire::validate_environment(env);
    return env;
  }

  [[nodiscard]] std::vector<project::Service> read_services(const Table& table, const fs::path& folder,
                                                            const std::string& image) const {
    project::Service main{.name = main_service,
                          .image = project::ImageSource{image},
                          .env = variables_in(table),
                          .command = idle_command(),
                          .cpus = table.amount("cpus", 4096),
                          .memory = table.size("memory")};
    if (table.has("workdir")) main.workdir = workspace::normal_guest_path(table.text("workdir"));
    if (image.empty() && exists(folder / "Dockerfile"))
      main.image = {.context = within_task(folder, folder_),
                    .dockerfile = within_task(folder / "Dockerfile", folder_)};
    std::vector<project::Service> services{main};
    if (const auto file = folder / compose_name; exists(file)) {
      Environment variables{{"CONTEXT_DIR", "."},
                            {"MAIN_IMAGE_NAME", main_service},
                            {"PREBUILT_IMAGE_NAME", image},
                            {"CPUS", std::to_string(main.cpus.value_or(1))},
                            {"MEMORY", std::to_string(main.memory.value_or(2 * GiB) / MiB) + "M"}};
      variables.merge(Environment{main.env});
      variables.merge(Environment{context_.variables});
      // Harbor mounts these from the host on request. Here each is a volume that `main` has too.
      for (const auto& [name, logs] : Labels{
               {"AGENT_LOGS", agent_logs}, {"VERIFIER_LOGS", verifier_logs}, {"ARTIFACTS", artifact_logs}}) {
        variables["HOST_" + name + "_PATH"] = name;
        variables["ENV_" + name + "_PATH"] = logs;
        main.mounts.push_back({.source = name, .target = logs});
      }
      project::Project files{folder_, {.variables = variables}, true};
      services = project::read_services(files, project::load_compose_tree(files, {file}), main);
    }
    if (!services.front().image.is_given())
      refuse_value("it has no image", "set docker_image, or add " +
                                          (folder / "Dockerfile").lexically_relative(folder_).string());
    return services;
  }

  [[nodiscard]] TaskEnvironment read_environment(const Table& table, const fs::path& folder,
                                                 const std::string& image) const {
    if (table.text("os", "linux") != "linux" || table.amount("gpus", 4096) > 0 || table.has("tpu"))
      fail(ErrorCode::unsupported, "it needs a GPU, a TPU or another system than Linux",
           "leave it out with --exclude");
    TaskEnvironment environment{.services = read_services(table, folder, image),
                                .start_timeout = table.seconds("build_timeout_sec").value_or(600s),
                                .storage = table.size("storage"),
                                .network_mode = read_network_mode(table).value_or(NetworkMode{}),
                                .healthcheck = read_healthcheck(table)};
    if (!table.tables("mcp_servers").empty())
      environment.hints["TASK_MCP_SERVERS"] = wire::dump(table.at("mcp_servers"));
    if (table.has("skills_dir")) environment.hints["TASK_SKILLS_DIR"] = table.text("skills_dir");
    return environment;
  }

  // `table` may be a verifier's, which has the limits and not the image.
  [[nodiscard]] TaskEnvironment agent_environment(const Table& table) const {
    const auto folder = folder_ / "environment";
    auto environment = read_environment(table, folder, top_.table("environment").text("docker_image"));
    if (exists(folder) && !defines_image(folder)) environment.files = folder;
    return environment;
  }

  // The step's own image or Dockerfile, else the task's, else the agent's with the tests uploaded.
  void separate_verifier(Step& step, const Table& verifier, const fs::path& own_tests) const {
    const auto common = top_.table("verifier");
    const auto& owner = verifier.has("environment") ? verifier : (common.has("environment") ? common : top_);
    const auto table = owner.table("environment");
    for (const auto& [candidate, tests] : {std::pair{verifier, own_tests}, {common, folder_ / "tests"}}) {
      const auto image = candidate.table("environment").text("docker_image");
      if (image.empty() && (tests.empty() || !defines_image(tests))) continue;
      step.verifier_environment = read_environment(table, tests, image);
      return;
    }
    step.verifier_environment = agent_environment(table);
    find_tests(step, own_tests);
  }

  void find_tests(Step& step, const fs::path& own_tests) const {
    for (const auto& tests : {folder_ / "tests", own_tests}) {
      if (exists(tests)) step.tests.push_back(tests);
    }
    within_task(
        (!own_tests.empty() && exists(own_tests / "test.sh") ? own_tests : folder_ / "tests") / "test.sh",
        folder_);
  }

  [[nodiscard]] Phase read_phase(const Table& step, const std::string& key) const {
    const auto own = step.table(key);
    const auto common = top_.table(key);
    Phase phase{own.seconds("timeout_sec"), own.user(common.user()), read_network_mode(own),
                variables_in(own)};
    if (!phase.network_mode) phase.network_mode = read_network_mode(common);
    // A step's verifier does not take the task's timeout.
    if (!phase.timeout && (key == "agent" || !step.has("name")))
      phase.timeout = common.seconds("timeout_sec");
    phase.env.merge(variables_in(common));
    return phase;
  }

  [[nodiscard]] Step read_step(const Table& table) const {
    Step step{.name = table.text("name"),
              .agent = read_phase(table, "agent"),
              .verifier = read_phase(table, "verifier"),
              .healthcheck = read_healthcheck(table),
              .min_reward = read_min_reward(table)};
    const auto home = step.name.empty() ? folder_ : folder_ / "steps" / step.name;
    step.instruction = without_canary(read_task_file(home / "instruction.md", folder_));
    step.verifier.timeout = step.verifier.timeout.value_or(600s);
    const auto own_tests = step.name.empty() ? fs::path{} : home / "tests";
    const auto verifier = table.table("verifier");
    if (wants_separate(verifier).value_or(wants_separate(top_.table("verifier")).value_or(false))) {
      separate_verifier(step, verifier, own_tests);
    } else {
      find_tests(step, own_tests);
    }
    if (!step.name.empty() && exists(home / "workdir")) step.workdir = home / "workdir";
    if (context_.is_for_oracle) {
      step.solution = (exists(home / "solution") ? home : folder_) / "solution";
      within_task(step.solution / "solve.sh", folder_);
      step.agent.env = variables_in(top_.table("solution"));
    }
    add_evidence(step, top_);
    add_evidence(step, table);
    return step;
  }

  const fs::path& folder_;
  Table top_;
  const TaskContext& context_;
};

template <typename Work>
auto with_task_file(const fs::path& given, const TaskContext& context, Work work) {
  const auto folder = fs::weakly_canonical(fs::absolute(given));
  const auto file = folder / "task.toml";
  const auto json = parse_toml(read_task_file(file, folder), file);
  try {
    return std::invoke(work, TaskReader{folder, json, context});
  } catch (const document::ErrorInFile&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), printable(file.string() + ": " + error.what()), error.hint());
  }
}

}  // namespace

Task read_task(const fs::path& folder, const TaskContext& context) {
  return with_task_file(folder, context, &TaskReader::read);
}

std::string name_of_task(const fs::path& folder) { return with_task_file(folder, {}, &TaskReader::name); }

std::string without_canary(std::string_view instruction) {
  const auto skip_lines = [&](const auto& is_skipped) {
    while (!instruction.empty()) {
      const auto line = instruction.substr(0, std::min(instruction.find('\n'), instruction.size() - 1) + 1);
      if (!is_skipped(trim(line))) return;
      instruction.remove_prefix(line.size());
    }
  };
  skip_lines([](std::string_view line) {
    return (line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->"))) &&
           contains(lower_case(line), "canary");
  });
  skip_lines([](std::string_view line) { return line.empty(); });
  return std::string{instruction};
}

}  // namespace sandboxctl::eval
