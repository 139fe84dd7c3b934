#pragma once

#include <functional>
#include <memory>

#include "api/exchange.h"
#include "run/runner.h"

namespace sandboxctl::server {

inline constexpr std::string_view bytes_type = "application/octet-stream";

/// `error_text` is what the worker wrote to stderr.
Error failure_of_worker(const Result& exit_status, const std::string& error_text);

/// Starts a worker (see run/worker.h) whose streams are joined to the request and the reply. `reply_type` is
/// empty for a worker that prints nothing.
std::unique_ptr<Call> call_worker(Runner& runner, const Account& account, std::function<int()> main,
                                  std::string_view reply_type, Exchange& exchange);

}  // namespace sandboxctl::server
