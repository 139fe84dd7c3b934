#pragma once

#include "base/fd.h"
#include "wire/host_job.h"

namespace sandboxctl::server {

/// Makes a network namespace with the job's rules and ports, and starts pasta to connect it to the host's.
class Pasta {
 public:
  explicit Pasta(const wire::HostJob& job);

  void mount_namespace_at(const std::string& point) const;
  /// The kernel kills pasta when the last copy of this descriptor is closed, so nothing has to watch it.
  [[nodiscard]] int keep_alive() const { return keep_alive_.get(); }
  /// Throws start_failed, with what pasta said, if it ends first.
  void wait_until_ready() const;

 private:
  UniqueFd network_, keep_alive_, output_;
};

}  // namespace sandboxctl::server
