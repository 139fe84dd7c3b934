#include "serve/requests.h"

namespace sandboxctl::serve {

std::int64_t read_timeout(const Settings& settings, Fields& request, std::int64_t fallback) {
  const auto seconds = request.integer("timeout", 0, INT32_MAX);
  if (!request.has("timeout")) return fallback;
  // Frameworks look for these first words, which are E2B's.
  if (seconds * 1000 > settings.lifetime().count())
    fail(ErrorCode::invalid_argument,
         "timeout cannot be greater than " + format_duration(settings.lifetime()),
         "ask for less, or ask the operator for a longer --ttl");
  return seconds;
}

void read_resources(const Settings& settings, Fields& request, Blueprint& blueprint) {
  constexpr std::int64_t least_mib = 64;
  if (const auto cpus = request.integer("cpuCount", 1, INT32_MAX)) blueprint.cpus = cpus;
  if (const auto mib = request.integer("memoryMB", least_mib, INT32_MAX)) blueprint.memory_mib = mib;
  if (settings.cpus > 0 && static_cast<double>(blueprint.cpus) > settings.cpus)
    fail(ErrorCode::permission_denied, "a sandbox here has at most " + wire::dump(settings.cpus) + " CPUs",
         "ask for fewer");
  if (settings.memory > 0 && static_cast<std::uint64_t>(blueprint.memory_mib) * MiB > settings.memory)
    fail(ErrorCode::permission_denied,
         "a sandbox here has at most " + format_size(settings.memory) + " of memory", "ask for less");
}

void refuse_member(const Fields& request, const std::string& key, const std::string& what) {
  if (request.has(key))
    fail(ErrorCode::unsupported, "this server has no " + what, "leave out " + in_quotes(key));
}

std::string position_of(std::int64_t time, const std::string& name) {
  constexpr std::int64_t leading_digit = 1'000'000'000'000'000;
  return std::to_string(leading_digit + time) + "-" + name;
}

Reply page_of(const Call& call, std::vector<std::pair<std::string, Json>> items, bool is_ascending) {
  const auto limit = static_cast<std::size_t>(call.number("limit", 1, INT32_MAX).value_or(limits::page_size));
  const auto token = call.parameter("nextToken");
  if (!token.empty() && !parse_integer<std::int64_t>(token.substr(0, token.find('-'))))
    fail(ErrorCode::invalid_argument, "'nextToken' is not one that this server has given",
         "start from the first page");
  const auto precedes = [=](const std::string& one, const std::string& other) {
    return is_ascending ? one < other : other < one;
  };
  std::erase_if(items, [&](const auto& item) { return !token.empty() && !precedes(token, item.first); });
  std::ranges::sort(items, precedes, &std::pair<std::string, Json>::first);
  auto page = Json::array();
  for (std::size_t index = 0; index < std::min(items.size(), limit); ++index)
    page.push_back(std::move(items[index].second));
  auto reply = json_reply(page);
  if (items.size() > limit) reply.headers.set("x-next-token", items[limit - 1].first);
  return reply;
}

}  // namespace sandboxctl::serve
