#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include <sandboxctl/error.h>

namespace sandboxctl {

/// An unknown name, as from a newer server, gives `internal`.
ErrorCode error_code_named(std::string_view name);

/// Throws "cannot ACTION: REASON" with the code and hint that suit `number`.
[[noreturn]] void fail_errno(std::string_view action, int number = errno);

/// Passes on the result of a system call, and throws if it is negative.
template <typename Integer>
Integer check(Integer result, std::string_view action) {
  if (result < 0) fail_errno(action);
  return result;
}

/// Converts the exception that is being handled to an Error.
Error current_error();

}  // namespace sandboxctl
