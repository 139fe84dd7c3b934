#pragma once

#include <string>

#include "base/atomic_file.h"
#include "wire/config.h"

// This file records the lifetime that a pooled sandbox got when it was acquired. A restarted container has
// its first configuration again, and must not go back to its pool.
namespace sandboxctl::server {

inline std::string claim_note_path() { return std::string{wire::settings_folder} + "/claim.json"; }

inline void note_claim(const wire::Lifetime& lifetime) { replace_file(claim_note_path(), encode(lifetime)); }

inline wire::Lifetime lifetime_in_force(const wire::Lifetime& first) {
  const auto noted = first.waits_in_pool ? read_whole_file(claim_note_path()) : std::nullopt;
  return noted ? wire::decode_lifetime(*noted) : first;
}

}  // namespace sandboxctl::server
