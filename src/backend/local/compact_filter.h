#pragma once

#include <string>
#include <string_view>

namespace sandboxctl::backend::local {

/// Gives a classic BPF program that decides as `program` does, and tests ranges where that tests one number
/// after another. The kernel loads a seccomp filter in a time that grows with the square of its length.
std::string compact_filter(std::string_view program);

}  // namespace sandboxctl::backend::local
