#pragma once

#include <set>

#include "base/text.h"
#include "support/remains.h"

namespace sandboxctl::test {

/// The ids of all containers that the rig's state folder has a record of, whether they wait or not.
inline std::set<std::string> recorded_containers(const Rig& rig) {
  std::set<std::string> ids;
  const std::string key = R"("container_id":")";
  for (const auto& entry : fs::directory_iterator{rig.state}) {
    const auto record = read_text(entry.path() / "record.json");
    if (!contains(record, key)) continue;
    const auto start = record.find(key) + key.size();
    ids.insert(record.substr(start, record.find('"', start) - start));
  }
  return ids;
}

inline bool any_exists(const std::set<std::string>& ids) { return std::ranges::any_of(ids, has_container); }

/// `pool fill` with the flags of Rig::spec_flags. Gives the pool's id.
inline std::string fill_pool(const Rig& rig, int size, const Words& flags = {}) {
  return output_of(rig.cli(Words{"pool", "fill", "-n", std::to_string(size)} + rig.spec_flags() + flags));
}

}  // namespace sandboxctl::test
