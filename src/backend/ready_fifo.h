#pragma once

#include <filesystem>

#include "base/fd.h"

namespace sandboxctl::backend {

/// The server opens and closes this FIFO once it listens, so that the host need not poll.
class ReadyFifo {
 public:
  explicit ReadyFifo(const std::filesystem::path& control_dir);
  ReadyFifo(const ReadyFifo&) = delete;
  ReadyFifo& operator=(const ReadyFifo&) = delete;
  ~ReadyFifo();

  /// Also returns when the pidfd `server` says that the server has ended.
  void wait(int server = -1) const;

 private:
  std::filesystem::path path_;
  UniqueFd fifo_;
};

}  // namespace sandboxctl::backend
