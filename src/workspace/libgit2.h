#pragma once

#include <git2.h>

namespace sandboxctl::workspace {

void* find_in_libgit2(const char* name);

}  // namespace sandboxctl::workspace

/// Gives a function of libgit2. The library is loaded on first use, because it brings TLS, SSH and Kerberos
/// libraries that the other commands should not wait for.
#define LIBGIT2(name)                                                                         \
  ([] {                                                                                       \
    static auto* const found =                                                                \
        reinterpret_cast<decltype(&::name)>(::sandboxctl::workspace::find_in_libgit2(#name)); \
    return found;                                                                             \
  }())
