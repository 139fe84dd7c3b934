#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/api.h"

// An exec is a WebSocket, each of whose messages starts with the number of a stream.
namespace sandboxctl::engine::kubernetes {

/// The program gets no end of `input`, and must know where that is.
ExecOutcome run_in_pod(Api& api, const std::string& pod, const ExecRequest& request,
                       std::string_view input = {});

UniqueFd open_stream_in_pod(Api& api, const std::string& pod, const std::vector<std::string>& argv);

}  // namespace sandboxctl::engine::kubernetes
