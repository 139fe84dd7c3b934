#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/request.h"

// These functions parse and check the start of a push's body, which gitprotocol-pack(5) specifies.
namespace sandboxctl::policy {

struct RefUpdate {
  std::string ref{};
  bool deletes = false;
};

struct PushHead {
  /// The list is empty in the probe that git sends ahead of a large push.
  std::vector<RefUpdate> updates{};
  std::vector<std::string> capabilities{};
  /// These are all the bytes that were read, which may include the start of the pack.
  std::string bytes{};
};

/// Throws UsageError for a push that is malformed, signed or over the limit.
PushHead read_push_head(const net::BodySource& source);

/// This denial uses git's own protocol, so that git prints the reason beside each ref.
class PushRefusal : public Error {
 public:
  PushRefusal(const std::string& reason, const std::string& remedy, std::string report)
      : Error(ErrorCode::permission_denied, reason, remedy),
        report_(std::make_shared<std::string>(std::move(report))) {}

  [[nodiscard]] const std::string& report() const { return *report_; }

 private:
  std::shared_ptr<const std::string> report_;
};

/// Throws PushRefusal unless the push only creates or moves branches that start with `prefix`.
void check_push(const PushHead& head, const std::string& prefix);

/// Says whether git reads `name` as a branch's name, and as nothing else.
bool is_plain_branch(std::string_view name);

}  // namespace sandboxctl::policy
