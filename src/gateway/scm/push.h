#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/request.h"

// The start of a push's body, as gitprotocol-pack(5) has it.
namespace sandboxctl::gateway {

struct RefUpdate {
  std::string ref{};
  bool deletes = false;
};

struct PushHead {
  /// None in the probe that git sends ahead of a large push.
  std::vector<RefUpdate> updates{};
  std::vector<std::string> capabilities{};
  /// All that was read, which may reach into the pack.
  std::string bytes{};
};

/// Throws UsageError for what is malformed, signed or over the limit.
PushHead read_push_head(const BodySource& source);

/// A denial in git's own protocol, so that git prints the reason beside each ref.
class PushRefusal : public Error {
 public:
  PushRefusal(const std::string& reason, const std::string& remedy, std::string report)
      : Error(ErrorCode::permission_denied, reason, remedy),
        report_(std::make_shared<std::string>(std::move(report))) {}

  [[nodiscard]] const std::string& report() const { return *report_; }

 private:
  std::shared_ptr<const std::string> report_;
};

/// Throws PushRefusal unless all that it does is to make or move branches that start with `prefix`.
void check_push(const PushHead& head, const std::string& prefix);

/// Whether git takes it as a branch's name, and as nothing else.
bool is_plain_branch(std::string_view name);

}  // namespace sandboxctl::gateway
