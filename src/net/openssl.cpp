#include "net/openssl.h"

#include "base/shared_library.h"

namespace sandboxctl::net {

void* find_in_openssl(const char* name) {
  static const SharedLibrary library{"libssl.so.3", "libssl3", "SSL_new"};
  return library.find(name);
}

std::string openssl_error_text() {
  const auto* reason = OPENSSL(ERR_reason_error_string)(OPENSSL(ERR_peek_last_error)());
  OPENSSL(ERR_clear_error)();
  return reason != nullptr ? reason : "the connection broke";
}

void require_openssl(bool holds, const char* action) {
  if (!holds)
    fail(ErrorCode::io_error, std::string{"OpenSSL cannot "} + action + ": " + openssl_error_text());
}

}  // namespace sandboxctl::net
