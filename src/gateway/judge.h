#pragma once

#include <optional>

#include "gateway/inference.h"
#include "gateway/passage.h"
#include "gateway/placeholders.h"
#include "gateway/scm/forges.h"

namespace sandboxctl::gateway {

/// Finds the rule for each request. It opens no connection. Safe to use from several threads.
class Judge {
 public:
  /// `ledger` is as for InferenceRoute.
  Judge(Rules given_rules, const std::string& seed, const std::filesystem::path& ledger = {});
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  ~Judge() = default;

  /// Throws to deny it.
  Passage route(const Request& request);
  /// Whether a reply from there could hold a secret.
  [[nodiscard]] bool is_told_secrets(const Site& site) const;

  const Rules rules;
  const Placeholders placeholders;

 private:
  Passage find_passage(const Request& request);

  Forges forges_;
  std::optional<InferenceRoute> inference_;
};

}  // namespace sandboxctl::gateway
