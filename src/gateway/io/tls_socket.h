#pragma once

#include "gateway/io/openssl.h"
#include "gateway/io/socket.h"

namespace sandboxctl::gateway {

Owned<SSL_CTX> make_context(const SSL_METHOD* method);
bool is_numeric_host(const std::string& host);

class TlsSocket final : public Socket {
 public:
  TlsSocket(Socket plain, SSL_CTX& context);

  /// To be set up before the handshake.
  [[nodiscard]] SSL* session() const { return session_.get(); }
  void shake_hands(int (*step)(SSL*));

  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view first, std::string_view second, std::string_view third) override;
  void finish() override;

 private:
  /// After a call that gave `result`: waits until it can be tried again, or throws.
  void wait_to_retry(int result);
  void flush();

  Owned<SSL> session_;
};

}  // namespace sandboxctl::gateway
