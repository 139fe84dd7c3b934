#pragma once

#include <dlfcn.h>

#include <string>

#include <sandboxctl/error.h>

namespace sandboxctl {

/// A library that is loaded at run time, and stays.
class SharedLibrary {
 public:
  /// The wheel links to its own copies, under other names. `telltale` is a function that shows such a copy.
  SharedLibrary(const char* file, const char* package, const char* telltale) {
    if (::dlsym(RTLD_DEFAULT, telltale) != nullptr) return;
    handle_ = ::dlopen(file, RTLD_LAZY);
    if (handle_ == nullptr)
      fail(ErrorCode::unsupported, std::string{"cannot load "} + file, std::string{"install "} + package);
  }

  /// These two also look in the libraries that it needs.
  [[nodiscard]] void* find_if_present(const char* name) const { return ::dlsym(handle_, name); }
  [[nodiscard]] void* find(const char* name) const {
    if (void* const function = find_if_present(name)) return function;
    fail(ErrorCode::unsupported, std::string{"a shared library has no "} + name, "install a newer one");
  }

 private:
  void* handle_ = RTLD_DEFAULT;
};

}  // namespace sandboxctl
