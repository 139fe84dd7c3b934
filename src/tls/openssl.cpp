#include "tls/openssl.h"

#include "base/error.h"

namespace sandboxctl::tls {

std::string openssl_error_text() {
  const auto* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection broke";
}

void require_openssl(bool holds, const char* action) {
  if (!holds)
    fail(ErrorCode::io_error, std::string{"OpenSSL cannot "} + action + ": " + openssl_error_text());
}

}  // namespace sandboxctl::tls
