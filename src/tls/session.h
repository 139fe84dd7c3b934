#pragma once

#include "tls/openssl.h"
#include "tls/tls.h"

namespace sandboxctl::tls {

Owned<SSL_CTX> make_context(const SSL_METHOD* method);
bool is_numeric_host(const std::string& host);
/// Gives the protocols up to `newest` as ALPN lists them, with the best first.
std::string_view alpn_list(Protocol newest);

class Session final : public async::Encryption {
 public:
  /// Makes a session for `stream`, which owns it.
  static Session& start(async::Stream& stream, SSL_CTX& context);
  Session(async::Stream& stream, SSL_CTX& context);

  /// The caller configures this before the handshake.
  [[nodiscard]] SSL* ssl() const { return ssl_.get(); }
  async::Task<Protocol> handshake(int (*step)(SSL*));

  std::optional<std::size_t> decrypt(std::span<char> room) override;
  void encrypt(std::string_view bytes) override;
  void close() override;

 private:
  static const BIO_METHOD* stream_method();
  /// Throws unless an OpenSSL call that gave `result` only needs more input.
  void require_retry(int result);

  async::Stream& stream_;
  Owned<SSL> ssl_;
  std::exception_ptr failure_;
  bool is_at_eof_ = false;
};

}  // namespace sandboxctl::tls
