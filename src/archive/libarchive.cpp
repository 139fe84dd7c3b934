#include "archive/libarchive.h"

#include "base/shared_library.h"

namespace sandboxctl::archive {

void* find_in_libarchive(const char* name) {
  static const SharedLibrary library{"libarchive.so.13", "libarchive13", "archive_version_number"};
  return library.find(name);
}

}  // namespace sandboxctl::archive
