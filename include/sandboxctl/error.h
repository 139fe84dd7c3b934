#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxctl {

/// Why a call failed. The names are the `code` of a JSON error.
enum class ErrorCode {
  // UsageError
  invalid_argument,
  limit_exceeded,
  unknown_user,
  name_in_use,
  mount_refused,
  conflict,
  unsaved_work,
  unsupported,
  // EngineError
  engine_unreachable,
  engine_permission_denied,
  engine_error,
  image_not_found,
  // StartError
  start_failed,
  build_failed,
  install_failed,
  init_failed,
  // SandboxError
  sandbox_not_found,
  sandbox_dead,
  unauthorized,
  protocol_error,
  resource_exhausted,
  not_ready,
  no_such_process,
  // FileError
  not_found,
  permission_denied,
  is_a_directory,
  not_a_directory,
  not_empty,
  no_space,
  io_error,
  // Cancelled
  cancelled,
  // Error itself
  internal,
};

std::string_view to_string(ErrorCode code);

/// A failure of sandboxctl itself. A command that fails, is killed or times out is a Result instead.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, const std::string& hint)
      : std::runtime_error(message), code_(code), hint_(hint) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// What the user can do about it. May be empty.
  [[nodiscard]] const char* hint() const noexcept { return hint_.what(); }

 private:
  ErrorCode code_;
  std::runtime_error hint_;  // a string that can be copied without throwing
};

/// The request is wrong, and will fail again unless it is changed.
struct UsageError : Error {
  using Error::Error;
};
/// The container engine cannot be reached, or refused.
struct EngineError : Error {
  using Error::Error;
};
/// The image could not be built or made into a sandbox, or something could not be installed in it.
struct StartError : Error {
  using Error::Error;
};
/// The sandbox is gone, or cannot serve the call.
struct SandboxError : Error {
  using Error::Error;
};
/// A file operation failed; code() tells how.
struct FileError : Error {
  using Error::Error;
};
/// The caller's stop token ended a call that has no Result to say so.
struct Cancelled : Error {
  using Error::Error;
};

/// Throws the subclass that `code` belongs to.
[[noreturn]] void fail(ErrorCode code, const std::string& message, const std::string& hint = {});

}  // namespace sandboxctl
