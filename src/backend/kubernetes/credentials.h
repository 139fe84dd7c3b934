#pragma once

#include <chrono>
#include <mutex>

#include "backend/kubernetes/kubeconfig.h"

namespace sandboxctl::backend::kubernetes {

/// Gives the currently valid credential. It is safe to use from several threads.
class Credentials {
 public:
  /// `access` must outlive this.
  Credentials(const Access& access, std::chrono::milliseconds timeout) : access_(access), timeout_(timeout) {}

  Credential current();
  /// Drops a credential that the cluster has refused, and says whether a plugin may give a new one.
  bool discard(const Credential& refused);

 private:
  void run(const Plugin& plugin);

  const Access& access_;
  std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  Credential printed_;
  /// The time is in seconds since 1970.
  std::int64_t expiry_ = 0;
};

}  // namespace sandboxctl::backend::kubernetes
