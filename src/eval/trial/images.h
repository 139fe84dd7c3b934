#pragma once

#include <mutex>

#include "eval/task/task.h"
#include "sandbox/host.h"

namespace sandboxctl::eval {

/// Pulls or builds each image once for all the trials of a job. Safe to use from several threads.
class Images {
 public:
  engine::Image obtain(const Manager::Host& host, const ImageSource& source, PullPolicy pull,
                       const std::stop_token& stop);

 private:
  struct Entry {
    std::mutex busy;
    std::optional<engine::Image> image;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace sandboxctl::eval
