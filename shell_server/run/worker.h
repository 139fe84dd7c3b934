#pragma once

#include <functional>
#include <string>

namespace sandboxctl::server {

/// Runs `work` as the body of a worker: a process that runs as the user of a file call, so that the kernel
/// checks every access and a slow disk never stalls the server. Content uses stdin and stdout. A failure
/// gives an encoded Error on stderr, and status 1. `action` completes the message "cannot ...".
int run_worker(const std::string& action, const std::function<void()>& work);

/// Passes everything read from `fd` to `take`. For stdin, a normal return means that the upload was complete.
void read_to_end(int fd, const std::function<void(std::string_view)>& take);

}  // namespace sandboxctl::server
