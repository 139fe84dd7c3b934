#include "workspace/libgit2.h"

#include "base/shared_library.h"

namespace sandboxctl::workspace {

void* find_in_libgit2(const char* name) {
  static const auto library = [] {
    const SharedLibrary loaded{"libgit2.so." LIBGIT2_SOVERSION, "libgit2-" LIBGIT2_SOVERSION,
                               "git_libgit2_init"};
    reinterpret_cast<decltype(&git_libgit2_init)>(loaded.find("git_libgit2_init"))();
    return loaded;
  }();
  return library.find(name);
}

}  // namespace sandboxctl::workspace
