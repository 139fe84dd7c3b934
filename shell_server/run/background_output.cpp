#include "run/background_output.h"

#include <utility>
#include <vector>

#include "base/text.h"

namespace sandboxctl::server {

BackgroundOutput::Source::Source(BackgroundOutput& owner, UniqueFd from)
    : pipe(std::move(from)),
      readable(owner.supervisor_.loop, Readiness::readable, [&owner, fd = pipe.get()] { owner.read(fd); }) {
  readable.start(pipe.get());
}

BackgroundOutput::~BackgroundOutput() {
  for (const auto& entry : sources_) {
    entry.second->readable.stop();
    supervisor_.drain(std::move(entry.second->pipe));
  }
}

// A model reads this after each command, so a talkative server must not fill its context.
wire::OutputBuffer BackgroundOutput::empty_buffer() { return wire::OutputBuffer::halves(8 * KiB); }

void BackgroundOutput::follow(UniqueFd pipe) {
  const int fd = pipe.get();
  sources_[fd] = std::make_shared<Source>(*this, std::move(pipe));
}

std::size_t BackgroundOutput::read(int pipe) {
  if (const auto bytes = read_some(pipe, read_buffer())) {
    held_.append(*bytes);
    return bytes->size();
  }
  auto ended = std::move(sources_.extract(pipe).mapped());
  ended->readable.stop();
  supervisor_.loop.retire(std::move(ended));
  return 0;
}

// The last words of a job that the command has waited for may still be in the pipe.
std::string BackgroundOutput::take() {
  std::vector<int> pipes;
  pipes.reserve(sources_.size());
  for (const auto& entry : sources_) pipes.push_back(entry.first);
  for (const int pipe : pipes) {
    for (std::size_t total = 0, count = 1; count > 0 && total < MiB; total += count) count = read(pipe);
  }
  if (held_.total() == 0) return {};
  return std::exchange(held_, empty_buffer()).text();
}

}  // namespace sandboxctl::server
