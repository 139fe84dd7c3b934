#include "net/libcurl.h"

#include "base/shared_library.h"
#include "net/http_client.h"

namespace sandboxctl::net {
namespace {

// It would free its state at exit, under the threads that still carry TLS. libcurl may use another library.
void keep_openssl_at_exit(const SharedLibrary& library) {
  constexpr std::uint64_t no_atexit = 0x80000;  // OPENSSL_INIT_NO_ATEXIT
  using Initialiser = int (*)(std::uint64_t, const void*);
  if (auto* found = library.find_if_present("OPENSSL_init_crypto"))
    reinterpret_cast<Initialiser>(found)(no_atexit, nullptr);
}

SharedLibrary load_libcurl() {
  const SharedLibrary library{"libcurl.so.4", "libcurl4", "curl_global_init"};
  keep_openssl_at_exit(library);
  const auto initialise = reinterpret_cast<decltype(&::curl_global_init)>(library.find("curl_global_init"));
  if (initialise(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw TransportError{"libcurl could not start"};
  return library;
}

}  // namespace

void* find_in_libcurl(const char* name) {
  static const auto library = load_libcurl();
  return library.find(name);
}

}  // namespace sandboxctl::net
