#pragma once

#include <memory>
#include <string_view>

#include "lifecycle/gateway/plan.h"

namespace spdlog {
class logger;
}

namespace sandboxctl::gateway {

/// A gateway's process has no terminal, so it tells of its own troubles here, and `logs` shows that.
class ProcessLog {
 public:
  explicit ProcessLog(const lifecycle::GatewayFolder& folder);

  void info(std::string_view message) const;
  void error(std::string_view message) const;

 private:
  UniqueFd folder_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace sandboxctl::gateway
