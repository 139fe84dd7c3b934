#include "eval/bridge/catalog.h"

#include <sandboxctl/json.h>
#include <sandboxctl/spec_file.h>

#include "agent/agent_file.h"
#include "document/source_file.h"
#include "document/yaml_document.h"
#include "eval/job/options.h"
#include "eval/limits.h"
#include "eval/task/dataset.h"
#include "spec/tool_file.h"

namespace sandboxctl {
namespace eval {
namespace {

using document::YamlNode;

auto count_from(std::size_t least, std::size_t maximum) {
  return [least, maximum](const std::string& text) {
    if (const auto count = parse_integer<std::size_t>(text); count && *count >= least && *count <= maximum)
      return *count;
    fail(ErrorCode::invalid_argument, in_quotes(text) + " does not fit",
         "write a whole number from " + std::to_string(least) + " to " + std::to_string(maximum));
  };
}

double parse_positive(const std::string& text) {
  if (const auto number = parse_number(text); number && *number > 0) return *number;
  fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a number above zero",
       "write one such as 2 or 0.5");
}

void add_tasks(Catalog& catalog, const fs::path& folder, const std::optional<Policy>& policy) {
  for (auto& task : find_tasks(folder)) {
    task.digest = digest_of_task(task.folder);
    catalog.tasks.push_back({task, policy});
  }
}

class CatalogReader {
 public:
  CatalogReader(Catalog& catalog, const fs::path& file)
      : catalog_(catalog),
        folder_(fs::absolute(file).parent_path()),
        document_(document::read_source(catalog.source_files, file), file) {}

  void read() {
    const auto& top = document_.top();
    auto& terms = catalog_.terms;
    document_.require_first_version("version");
    document_.require_known(
        top, {"version", "tasks", "verifier", "policy", "env", "images", "pull", "runtime", "uploaded_tasks",
              "quotas", "ceilings", "agents", "prices", "runtime_image"});
    document_.take(top, "verifier", terms.verifier, parse_verifier_mode);
    document_.take(top, "policy", terms.policy, policy_reader());
    document_.take(top, "pull", terms.pull, parse_pull_policy);
    document_.take(top, "runtime", terms.runtime, [](const std::string& text) { return text; });
    document_.take(top, "uploaded_tasks", catalog_.takes_uploaded_tasks, document::parse_switch);
    for (const auto* node : document::items_of(top, "env"))
      document_.parsed(*node, "env", [&](const std::string& text) { add_variable(terms.variables, text); });
    for (const auto* node : document::items_of(top, "images"))
      terms.images.push_back(document_.scalar("images", *node));
    document_.take(top, "runtime_image", terms.runtime_image, std::identity{});
    for (const auto* node : document::items_of(top, "agents"))
      document_.parsed(*node, "agents", [this](const std::string& text) { add_agent(text); });
    if (const auto* node = find(top, "prices")) read_prices(*node);
    if (const auto* node = find(top, "quotas")) read_quotas(*node, terms.quotas);
    if (const auto* node = find(top, "ceilings")) read_ceilings(*node, catalog_.ceilings);
    for (const auto* node : document::items_of(top, "tasks")) read_entry(*node);
    if (catalog_.takes_uploaded_tasks && terms.images.empty())
      document_.refuse(*find(top, "uploaded_tasks"), "uploaded tasks could name any image",
                       "list those that they may under 'images'");
    if (catalog_.tasks.empty() && !catalog_.takes_uploaded_tasks)
      document_.refuse(top, "the catalog has no tasks", "add 'tasks: [FOLDER]'");
  }

 private:
  std::function<Policy(const std::string&)> policy_reader() {
    return [this](const std::string& text) {
      const auto file = document::path_from(folder_, text);
      document::note_source(catalog_.source_files, file);
      return load_policy(file);
    };
  }

  void add_agent(std::string entry) {
    if (entry == "nop") return;
    if (spec::names_a_file(entry)) entry = document::path_from(folder_, entry);
    const auto agent = agent::load_agent(entry);
    catalog_.agents[agent.name] = entry;
    std::ranges::copy(agent.source_files, std::back_inserter(catalog_.source_files));
  }

  void read_prices(const YamlNode& node) {
    if (node.kind != YamlNode::Kind::map)
      document_.refuse(node, "'prices' must be a map", "write MODEL: 3,15");
    for (std::size_t at = 0; at < node.items.size(); at += 2)
      document_.take(node, node.items[at]->text, catalog_.terms.prices[node.items[at]->text], parse_price);
  }

  void read_quotas(const YamlNode& node, Quotas& quotas) const {
    document_.require_map(node, {"cpus", "memory", "pids", "disk", "time", "output"});
    document_.take(node, "cpus", quotas.cpus, parse_positive);
    document_.take(node, "memory", quotas.memory, parse_size);
    document_.take(node, "pids", quotas.pids, count_from(32, 4'000'000));
    document_.take(node, "disk", quotas.disk, parse_size);
    document_.take(node, "time", quotas.time, parse_duration);
    document_.take(node, "output", quotas.output, parse_size);
  }

  void read_ceilings(const YamlNode& node, CallerLimits& ceilings) const {
    document_.require_map(node, {"attempts", "retries", "timeout_multiplier", "trials", "concurrency",
                                 "queue", "shells", "upload", "tokens", "cost"});
    document_.take(node, "attempts", ceilings.attempts, count_from(1, limits::attempts));
    document_.take(node, "retries", ceilings.retries, count_from(0, limits::retries));
    document_.take(node, "timeout_multiplier", ceilings.timeout_multiplier, parse_positive);
    document_.take(node, "trials", ceilings.trials, count_from(1, limits::trials));
    document_.take(node, "concurrency", ceilings.concurrency, count_from(1, limits::concurrency));
    document_.take(node, "queue", ceilings.queue, count_from(1, 10'000));
    document_.take(node, "shells", ceilings.shells, count_from(0, limits::concurrency));
    document_.take(node, "upload", ceilings.upload, parse_size);
    document_.take(node, "tokens", ceilings.tokens, count_from(1, limits::tokens));
    document_.take(node, "cost", ceilings.cost, parse_positive);
    if (ceilings.cost && catalog_.terms.prices.empty())
      document_.refuse(node, "a ceiling of cost needs prices", "add 'prices'");
  }

  void read_entry(const YamlNode& node) {
    const bool is_short = node.kind == YamlNode::Kind::scalar;
    if (!is_short) document_.require_map(node, {"path", "digest", "policy"}, "path");
    std::optional<Policy> policy;
    document_.take(node, "policy", policy, policy_reader());
    const auto before = catalog_.tasks.size();
    document_.parsed(is_short ? node : *find(node, "path"), "tasks", [&](const std::string& text) {
      add_tasks(catalog_, document::path_from(folder_, text), policy);
    });
    const auto* digest = find(node, "digest");
    if (digest == nullptr) return;
    const auto& task = catalog_.tasks.back();
    if (catalog_.tasks.size() > before + 1)
      document_.refuse(*digest, "a digest pins one task, and this is a folder of several",
                       "list each: 'sandboxctl bridge catalog' prints the lines");
    if (digest->text != task.digest)
      document_.refuse(*digest, "the task " + in_quotes(task.name) + " is not the one that was pinned",
                       "if you trust it as it is now, write " + task.digest);
  }

  Catalog& catalog_;
  fs::path folder_;
  document::YamlDocument document_;
};

}  // namespace

Catalog load_catalog(const fs::path& path) {
  Catalog catalog;
  if (is_directory(path)) {
    add_tasks(catalog, path, std::nullopt);
  } else {
    CatalogReader{catalog, path}.read();
  }
  require_distinct({catalog.tasks.begin(), catalog.tasks.end()});
  check_terms(catalog.terms);
  std::ignore = TrialPolicy{catalog.terms.policy}.has_policy();
  for (const auto& task : read_tasks(catalog.tasks, catalog.terms)) catalog.policies.insert(task.policy);
  return catalog;
}

std::vector<OfferedTask> pick_tasks(const std::vector<OfferedTask>& offered, const Words& names) {
  if (names.empty()) return offered;
  std::map<std::string, const OfferedTask*> by_name;
  for (const auto& task : offered) by_name[task.name] = &task;
  std::map<std::string, const OfferedTask*> picked;
  for (const auto& given : names) {
    const auto name = given.substr(0, given.rfind("@sha256:"));
    const auto found = by_name.find(name);
    if (found == by_name.end())
      fail(ErrorCode::not_found, "there is no task " + in_quotes(printable(name.substr(0, 200))),
           "GET /v1/catalog lists them");
    if (given != name && given != name + "@" + found->second->digest)
      fail(ErrorCode::conflict, "the task " + in_quotes(name) + " has another digest",
           "it is " + found->second->digest);
    picked.insert(*found);
  }
  std::vector<OfferedTask> tasks;
  tasks.reserve(picked.size());
  for (const auto& entry : picked) tasks.push_back(*entry.second);
  return tasks;
}

void require_unchanged(const CatalogTask& task) {
  if (digest_of_task(task.folder) == task.digest) return;
  fail(ErrorCode::conflict,
       "the files of the task " + in_quotes(task.name) + " have changed since it was pinned",
       "the operator must restore them, or start the bridge again");
}

}  // namespace eval

std::string to_json(const std::vector<CatalogTask>& tasks) {
  auto items = wire::Json::array();
  for (const auto& task : tasks)
    items.push_back({{"name", task.name}, {"digest", task.digest}, {"folder", task.folder}});
  return wire::dump({{"tasks", items}});
}

std::vector<CatalogTask> read_catalog(const std::filesystem::path& catalog) {
  const auto tasks = eval::load_catalog(catalog).tasks;
  return {tasks.begin(), tasks.end()};
}

}  // namespace sandboxctl
