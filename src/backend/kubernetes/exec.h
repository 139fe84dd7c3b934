#pragma once

#include "backend/exec_backend.h"
#include "backend/kubernetes/api.h"

// An exec runs over a WebSocket. Each message starts with the number of its stream, such as 0 for stdin.
namespace sandboxctl::backend::kubernetes {

/// The program sees no EOF after `input`, so it must know by itself where the input ends.
ExecOutcome run_in_pod(Api& api, const std::string& pod, const ExecRequest& request,
                       std::string_view input = {});

UniqueFd open_stream_in_pod(Api& api, const std::string& pod, const std::vector<std::string>& argv);

}  // namespace sandboxctl::backend::kubernetes
