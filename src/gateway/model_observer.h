#pragma once

#include <memory>
#include <string_view>

#include "policy/usage.h"

namespace sandboxctl::gateway {

/// Follows one request to the model. The gateway destroys it when the exchange is over.
class ModelCall {
 public:
  ModelCall() = default;
  ModelCall(const ModelCall&) = delete;
  ModelCall& operator=(const ModelCall&) = delete;
  virtual ~ModelCall() = default;

  /// Takes the JSON of one event of the reply, or of all of it.
  virtual void read(std::string_view document) = 0;
  /// This comes only if the model has answered, even in part.
  virtual void end(const policy::Usage& usage) = 0;
};

/// An observer sees what a gateway's clients and the model say to each other. Several gateways may call it at
/// once.
class ModelObserver {
 public:
  ModelObserver() = default;
  ModelObserver(const ModelObserver&) = delete;
  ModelObserver& operator=(const ModelObserver&) = delete;
  virtual ~ModelObserver() = default;

  /// Throws to deny the request. Gives null to let it pass unobserved.
  virtual std::unique_ptr<ModelCall> begin(std::string_view body) = 0;
};

}  // namespace sandboxctl::gateway
