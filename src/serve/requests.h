#pragma once

#include "serve/server.h"

// These functions read what several of E2B's requests have. They throw UsageError.
namespace sandboxctl::serve {

/// Reads `timeout`, and refuses one past the server's limit.
std::int64_t read_timeout(const Settings& settings, Fields& request, std::int64_t fallback);
/// Reads `cpuCount` and `memoryMB` into the blueprint, and refuses more than the spec has.
void read_resources(const Settings& settings, Fields& request, Blueprint& blueprint);
/// Refuses a request that has this member, which names `what`.
void refuse_member(const Fields& request, const std::string& key, const std::string& what);

/// Gives the page that the call's `limit` and `nextToken` ask for. Each item's first member orders the items,
/// and is its token.
Reply page_of(const Call& call, std::vector<std::pair<std::string, Json>> items, bool is_ascending);
/// Gives a text that sorts as the time does.
std::string position_of(std::int64_t time, const std::string& name);

}  // namespace sandboxctl::serve
