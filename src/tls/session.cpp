#include "tls/session.h"

#include <arpa/inet.h>

#include "base/text.h"
#include "net/http_client.h"

namespace sandboxctl::tls {

Owned<SSL_CTX> make_context(const SSL_METHOD* method) {
  auto context = own(SSL_CTX_new(method));
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // As in browsers, the quickest cipher comes first.
  SSL_CTX_set_ciphersuites(context.get(),
                           "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  // Several records cross in one system call, and an idle connection holds no buffer.
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_default_read_buffer_len(context.get(), 64 * KiB);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  // HTTP's own framing shows a body that was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  return context;
}

bool is_numeric_host(const std::string& host) {
  in_addr address{};
  return contains(host, ":") || ::inet_pton(AF_INET, host.c_str(), &address) == 1;
}

std::string_view alpn_list(Protocol newest) {
  return std::string_view{"\x02h2\x08http/1.1"}.substr(newest == Protocol::http2 ? 0 : 3);
}

const BIO_METHOD* Session::stream_method() {
  static const auto* const method = [] {
    auto* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
    BIO_meth_set_read(made, [](BIO* bio, char* room, int size) noexcept {
      auto& self = *static_cast<Session*>(BIO_get_data(bio));
      BIO_clear_retry_flags(bio);
      try {
        const auto count = self.stream_.receive({room, static_cast<std::size_t>(size)});
        self.is_at_eof_ = count == 0;
        if (count) return static_cast<int>(*count);
        BIO_set_retry_read(bio);
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      return -1;
    });
    BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
      static_cast<Session*>(BIO_get_data(bio))->stream_.queue({bytes, static_cast<std::size_t>(size)});
      return size;
    });
    BIO_meth_set_ctrl(made, [](BIO* bio, int command, long /*number*/, void* /*pointer*/) -> long {
      return command == BIO_CTRL_FLUSH ||
             (command == BIO_CTRL_EOF && static_cast<Session*>(BIO_get_data(bio))->is_at_eof_);
    });
    return made;
  }();
  return method;
}

Session::Session(async::Stream& stream, SSL_CTX& context) : stream_(stream), ssl_(own(SSL_new(&context))) {
  auto* const bio = own(BIO_new(stream_method())).release();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl(), bio, bio);
}

Session& Session::start(async::Stream& stream, SSL_CTX& context) {
  auto session = std::make_unique<Session>(stream, context);
  auto& started = *session;
  stream.encrypt_with(std::move(session));
  return started;
}

void Session::require_retry(int result) {
  if (SSL_get_error(ssl(), result) == SSL_ERROR_WANT_READ) return;
  const auto error_text = openssl_error_text();
  if (failure_) std::rethrow_exception(failure_);
  const auto verdict = SSL_get_verify_result(ssl());
  if (verdict == X509_V_OK) throw net::TransportError{"TLS: " + error_text};
  throw net::TransportError{std::string{"its certificate is refused: "} +
                            X509_verify_cert_error_string(verdict)};
}

async::Task<Protocol> Session::handshake(int (*step)(SSL*)) {
  while (true) {
    ERR_clear_error();
    const int result = step(ssl());
    if (result != 1) require_retry(result);
    co_await stream_.flush();
    if (result == 1) break;
    co_await stream_.descriptor().readable();
  }
  const unsigned char* chosen = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl(), &chosen, &size);
  co_return std::string_view{reinterpret_cast<const char*>(chosen), size} == "h2" ? Protocol::http2
                                                                                  : Protocol::http1;
}

// A read that gave less than a whole record is likely the last, and asking again would cost a system call.
std::optional<std::size_t> Session::decrypt(std::span<char> room) {
  std::size_t filled = 0;
  for (std::size_t count = SSL3_RT_MAX_PLAIN_LENGTH;
       filled < room.size() && (count == SSL3_RT_MAX_PLAIN_LENGTH || SSL_has_pending(ssl()) == 1);
       filled += count) {
    const int result = SSL_read_ex(ssl(), &room[filled], room.size() - filled, &count);
    if (result == 1) continue;
    if (filled > 0 || SSL_get_error(ssl(), result) == SSL_ERROR_ZERO_RETURN) {
      // Any failure shows again in the next call, and must not show in another session's.
      ERR_clear_error();
      break;
    }
    require_retry(result);
    // A session ticket leaves a buffer behind. Before 3.0.14, OpenSSL would also free one with half a record.
    if (SSL_has_pending(ssl()) == 0 && std::string_view{SSL_rstate_string(ssl())} == "RH")
      SSL_free_buffers(ssl());
    return std::nullopt;
  }
  return filled;
}

void Session::encrypt(std::string_view bytes) {
  std::size_t count = 0;
  if (SSL_write_ex(ssl(), bytes.data(), bytes.size(), &count) != 1)
    throw net::TransportError{"TLS: " + openssl_error_text()};
}

void Session::close() {
  SSL_shutdown(ssl());
  ERR_clear_error();
}

}  // namespace sandboxctl::tls
