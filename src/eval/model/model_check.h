#pragma once

#include <stop_token>

#include "policy/rules.h"

namespace sandboxctl::eval {

/// Asks the model's server for its models. Throws if it cannot be reached, refuses the key, or lists models
/// of which none is `model`. That may be empty. A server that has no such list passes.
void require_model(const policy::Inference& inference, const std::string& model, const std::stop_token& stop);

}  // namespace sandboxctl::eval
