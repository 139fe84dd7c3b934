#pragma once

#include "backend/docker/api.h"
#include "backend/docker/formats.h"

namespace sandboxctl::backend::docker {

/// A pull uses the user's credentials, and is retried after a transient failure.
struct PullRequest {
  std::string reference{}, platform{};
  std::function<void(const PullStep&)> on_step{};
  std::stop_token stop{};
};

void pull_image(Api& api, const PullRequest& request);

}  // namespace sandboxctl::backend::docker
