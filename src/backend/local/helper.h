#pragma once

#include <filesystem>

#include "base/fd.h"
#include "layer/entry.h"
#include "wire/host_job.h"

namespace sandboxctl::backend::local {

/// Gives this machine's architecture as Go names it.
std::string host_architecture();

struct HelperCall {
  wire::HostJob job{};
  /// This gives the entries for HostJob::unpack_into.
  std::function<void(const layer::Receiver&)> entries{};
  /// These are the helper's stdin, unless there are entries, and its stdout.
  int input = -1, output = -1;
  /// The helper runs as the last argument of this command.
  std::vector<std::string> wrapper{};
  /// The helper enters this user namespace, and not own_user_namespace().
  int user_namespace = -1;
  /// The helper keeps these descriptors open until shortly after the process that it awaits has ended.
  std::vector<int> held{};
};

/// This is one run of the helper, which wire/host_job.h describes.
class Helper {
 public:
  /// `program` is written if it is missing.
  Helper(const std::filesystem::path& program, HelperCall call);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  /// A helper that was not waited for runs on.
  ~Helper();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Gives the exit status, and throws the failure that the helper has reported.
  int wait();
  /// Like wait(), but any status other than zero is a failure.
  void finish();

 private:
  void send_entries(int socket, const HelperCall& call);

  UniqueFd errors_ = make_memory_file();
  pid_t pid_ = 0;
};

}  // namespace sandboxctl::backend::local
