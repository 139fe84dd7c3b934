#include "base/error.h"

#include <system_error>

#include "base/names.h"

namespace sandboxctl {
namespace {

constexpr auto code_names = names<ErrorCode>(
    "invalid_argument", "limit_exceeded", "unknown_user", "name_in_use", "mount_refused", "conflict",
    "unsaved_work", "unsupported", "engine_unreachable", "engine_permission_denied", "engine_error",
    "image_not_found", "start_failed", "build_failed", "install_failed", "init_failed", "sandbox_not_found",
    "sandbox_dead", "unauthorized", "protocol_error", "resource_exhausted", "not_ready", "no_such_process",
    "not_found", "permission_denied", "is_a_directory", "not_a_directory", "not_empty", "no_space",
    "io_error", "cancelled", "internal");
static_assert(code_names.of(ErrorCode::internal) == "internal");

}  // namespace

std::string_view to_string(ErrorCode code) { return code_names.of(code); }

ErrorCode error_code_named(std::string_view name) {
  return code_names.find(name).value_or(ErrorCode::internal);
}

void fail(ErrorCode code, const std::string& message, const std::string& hint) {
  if (code <= ErrorCode::unsupported) throw UsageError(code, message, hint);
  if (code <= ErrorCode::image_not_found) throw EngineError(code, message, hint);
  if (code <= ErrorCode::init_failed) throw StartError(code, message, hint);
  if (code <= ErrorCode::no_such_process) throw SandboxError(code, message, hint);
  if (code <= ErrorCode::io_error) throw FileError(code, message, hint);
  if (code == ErrorCode::cancelled) throw Cancelled(code, message, hint);
  throw Error(code, message, hint);
}

void fail_errno(std::string_view action, int number) {
  const auto message = "cannot " + std::string{action} + ": " + std::generic_category().message(number);
  switch (number) {
    case ENOENT:
      fail(ErrorCode::not_found, message, "check the path");
    case EACCES:
    case EPERM:
    case EROFS:
      fail(ErrorCode::permission_denied, message, "check its owner and mode, and that it is not read-only");
    case EISDIR:
      fail(ErrorCode::is_a_directory, message, "name a file");
    case ENOTDIR:
      fail(ErrorCode::not_a_directory, message, "check that each part of the path is a folder");
    case ENOTEMPTY:
      fail(ErrorCode::not_empty, message, "remove it recursively");
    case ENOSPC:
    case EDQUOT:
      fail(ErrorCode::no_space, message, "delete some files, then try again");
    case ENAMETOOLONG:
      fail(ErrorCode::limit_exceeded, message, "use a shorter name");
    case EAGAIN:
    case ENOMEM:
    case EMFILE:
    case ENFILE:
      fail(ErrorCode::resource_exhausted, message, "end some processes, or raise --pids or --memory");
    default:
      fail(ErrorCode::io_error, message);
  }
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what(), ""};
  }
}

}  // namespace sandboxctl
