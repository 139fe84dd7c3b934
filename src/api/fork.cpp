#include "base/random.h"
#include "base/rollback.h"
#include "lifecycle/checkpoint.h"
#include "lifecycle/pending_sandbox.h"

namespace sandboxctl {

std::vector<Sandbox> Sandbox::fork(std::size_t count, const ForkOptions& options) {
  constexpr std::size_t max_forks = 256;
  const auto& context = *state_->context;
  context.backend->require_images("a fork", "start others, and bring the files with 'sandboxctl cp'");
  if (count < 1 || count > max_forks) {
    fail(ErrorCode::invalid_argument, "the number of forks must be from 1 to " + std::to_string(max_forks),
         "fork again for more");
  }
  const lifecycle::Checkpoint checkpoint{*state_};
  std::vector<Sandbox> forks;
  Rollback undo{[&] {
    for (auto& made : forks) context.clean_up([&] { made.stop({.force = true}); });
    context.clean_up([&] { context.backend->release_image(checkpoint.images().front()); });
  }};
  while (forks.size() < count) {
    const auto fork_name = name().substr(0, 54) + "-" + random_hex(3);
    forks.emplace_back(launch(checkpoint.start_request(fork_name, options.durable, options.stop))->finish());
  }
  undo.cancel();
  return forks;
}

}  // namespace sandboxctl
