#pragma once

#include "net/socket.h"
#include "tls/openssl.h"

namespace sandboxctl::tls {

Owned<SSL_CTX> make_context(const SSL_METHOD* method);
bool is_numeric_host(const std::string& host);

class TlsSocket final : public net::Socket {
 public:
  TlsSocket(net::Socket plain, SSL_CTX& context);

  /// The caller configures the session before the handshake.
  [[nodiscard]] SSL* session() const { return session_.get(); }
  void handshake(int (*step)(SSL*));

  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view first, std::string_view second, std::string_view third) override;
  void finish() override;

 private:
  /// Waits until an OpenSSL call that gave `result` can be retried, or throws.
  void wait_to_retry(int result);
  void flush();

  Owned<SSL> session_;
};

}  // namespace sandboxctl::tls
