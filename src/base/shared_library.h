#pragma once

#include <dlfcn.h>

#include <string>

#include <sandboxctl/error.h>

namespace sandboxctl {

/// Loads a library at run time, and never unloads it.
class SharedLibrary {
 public:
  /// Loads nothing if the process already has the function `probe_symbol`. That happens in the Python wheel,
  /// which links to its own copies of the libraries under other names.
  SharedLibrary(const char* file, const char* package, const char* probe_symbol) {
    if (::dlsym(RTLD_DEFAULT, probe_symbol) != nullptr) return;
    handle_ = ::dlopen(file, RTLD_LAZY);
    if (handle_ == nullptr)
      fail(ErrorCode::unsupported, std::string{"cannot load "} + file, std::string{"install "} + package);
  }

  /// These two also search the library's dependencies.
  [[nodiscard]] void* find_if_present(const char* name) const { return ::dlsym(handle_, name); }
  [[nodiscard]] void* find(const char* name) const {
    if (void* const function = find_if_present(name)) return function;
    fail(ErrorCode::unsupported, std::string{"a shared library has no "} + name, "install a newer one");
  }

 private:
  void* handle_ = RTLD_DEFAULT;
};

}  // namespace sandboxctl
