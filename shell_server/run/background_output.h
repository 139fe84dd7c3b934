#pragma once

#include <map>
#include <memory>

#include "run/supervisor.h"
#include "wire/output_buffer.h"

namespace sandboxctl::server {

/// Collects what a session's background jobs write after the command that started them has ended.
class BackgroundOutput {
 public:
  explicit BackgroundOutput(Supervisor& supervisor) : supervisor_(supervisor) {}
  BackgroundOutput(const BackgroundOutput&) = delete;
  BackgroundOutput& operator=(const BackgroundOutput&) = delete;
  /// The jobs keep running, and their later output is dropped.
  ~BackgroundOutput();

  /// Reads a pipe until all its writers have closed it.
  void follow(UniqueFd pipe);
  /// Gives the output since the last call, with any gap marked.
  std::string take();

 private:
  struct Source {
    Source(BackgroundOutput& owner, UniqueFd from);

    UniqueFd pipe;
    Watch readable;
  };

  static wire::OutputBuffer empty_buffer();
  std::size_t read(int pipe);

  Supervisor& supervisor_;
  std::map<int, std::shared_ptr<Source>> sources_;
  wire::OutputBuffer held_ = empty_buffer();
};

}  // namespace sandboxctl::server
