#include "eval/task/misspelled_keys.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::eval {
namespace {

// A table has the same keys wherever it is nested, so its own name identifies it.
std::string_view keys_of_table(std::string_view name) {
  static const std::map<std::string_view, std::string_view> tables{
      {"",
       "schema_version version task metadata source verifier agent environment solution steps artifacts "
       "multi_step_reward_strategy"},
      {"agent", "network_mode allowed_hosts allow_internet timeout_sec user env"},
      {"artifacts", "source destination exclude service"},
      {"collect", "command service timeout_sec user"},
      {"environment",
       "network_mode allowed_hosts allow_internet build_timeout_sec docker_image os cpus memory memory_mb "
       "storage storage_mb gpus gpu_types tpu mcp_servers env skills_dir healthcheck workdir"},
      {"healthcheck", "command interval_sec timeout_sec start_period_sec start_interval_sec retries"},
      {"solution", "env"},
      {"steps", "name agent verifier min_reward healthcheck artifacts"},
      {"verifier",
       "network_mode allowed_hosts allow_internet timeout_sec env user environment_mode environment "
       "collect"}};
  const auto found = tables.find(name);
  return found == tables.end() ? "" : found->second;
}

void check_keys(std::string_view table, const wire::Json& json) {
  if (json.is_array()) {
    for (const auto& item : json) check_keys(table, item);
  }
  if (!json.is_object() || keys_of_table(table).empty()) return;
  const auto known = split(keys_of_table(table), ' ');
  for (const auto& item : json.items()) {
    const auto distance = [&](std::string_view key) { return edit_distance(lower_case(item.key()), key); };
    const auto nearest = std::ranges::min(known, {}, distance);
    if (item.key() == nearest) {
      check_keys(nearest, item.value());
    } else if (distance(nearest) <= std::min<std::size_t>(2, nearest.size() / 4)) {
      fail(ErrorCode::invalid_argument,
           "unknown key " + in_quotes(printable(item.key())) + "; the nearest is " + in_quotes(nearest),
           "correct it, or move it to [metadata]");
    }
  }
}

}  // namespace

void refuse_misspelled_keys(const wire::Json& task) { check_keys("", task); }

}  // namespace sandboxctl::eval
