#pragma once

#include <chrono>
#include <mutex>

#include "engine/kubernetes/kubeconfig.h"

namespace sandboxctl::engine::kubernetes {

/// Gives the credential that holds now. Safe to use from several threads.
class Credentials {
 public:
  /// `access` must outlive this.
  Credentials(const Access& access, std::chrono::milliseconds timeout) : access_(access), timeout_(timeout) {}

  Credential current();
  /// For one that the cluster has refused. Gives whether there may be another.
  bool discard(const Credential& refused);

 private:
  void run(const Plugin& plugin);

  const Access& access_;
  std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  Credential printed_;
  /// Seconds since 1970.
  std::int64_t expiry_ = 0;
};

}  // namespace sandboxctl::engine::kubernetes
