#include "net/tls.h"

#include <arpa/inet.h>
#include <poll.h>

#include <array>
#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/text.h"
#include "net/tls_socket.h"

namespace sandboxctl::net {
namespace {

// Several records cross in one system call, each way.
constexpr long batch_size = 128 * KiB;

// Loading the system's authorities takes longer than a handshake. They are kept until the process ends.
SSL_CTX& context_trusting(const std::filesystem::path& ca_file) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::array<std::string, 3>, Owned<SSL_CTX>>;
  const std::scoped_lock lock{mutex};
  // A program that uses the library may name other authorities between two calls.
  auto& context =
      contexts[{ca_file, variable("SSL_CERT_FILE").value_or(""), variable("SSL_CERT_DIR").value_or("")}];
  if (context) return *context;
  auto made = make_context(OPENSSL(TLS_client_method)());
  const int loaded = ca_file.empty() ? OPENSSL(SSL_CTX_set_default_verify_paths)(made.get())
                                     : OPENSSL(SSL_CTX_load_verify_file)(made.get(), ca_file.c_str());
  if (loaded != 1) throw TransportError{"cannot read the authorities to trust: " + openssl_error_text()};
  OPENSSL(SSL_CTX_set_verify)(made.get(), SSL_VERIFY_PEER, nullptr);
  return *(context = std::move(made));
}

}  // namespace

Owned<SSL_CTX> make_context(const SSL_METHOD* method) {
  auto context = own(OPENSSL(SSL_CTX_new)(method));
  OPENSSL(SSL_CTX_ctrl)(context.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  OPENSSL(SSL_CTX_ctrl)(context.get(), SSL_CTRL_SET_READ_AHEAD, 1, nullptr);
  OPENSSL(SSL_CTX_set_default_read_buffer_len)(context.get(), batch_size);
  // HTTP's own framing shows a body that was cut short.
  OPENSSL(SSL_CTX_set_options)(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  return context;
}

bool is_numeric_host(const std::string& host) {
  in_addr address{};
  return contains(host, ":") || ::inet_pton(AF_INET, host.c_str(), &address) == 1;
}

TlsSocket::TlsSocket(Socket plain, SSL_CTX& context)
    : Socket(std::move(plain)), session_(own(OPENSSL(SSL_new)(&context))) {
  auto in = own(OPENSSL(BIO_new_socket)(fd(), BIO_NOCLOSE));
  auto out = own(OPENSSL(BIO_new)(OPENSSL(BIO_f_buffer)()));
  OPENSSL(BIO_int_ctrl)(out.get(), BIO_C_SET_BUFF_SIZE, batch_size + (4 * KiB), 1);
  OPENSSL(BIO_push)(out.get(), own(OPENSSL(BIO_new_socket)(fd(), BIO_NOCLOSE)).release());
  OPENSSL(SSL_set_bio)(session(), in.release(), out.release());
}

void TlsSocket::wait_to_retry(int result) {
  const int problem = OPENSSL(SSL_get_error)(session(), result);
  if (problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE) {
    wait(problem == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
    return;
  }
  const auto error_text = openssl_error_text();
  const auto verdict = OPENSSL(SSL_get_verify_result)(session());
  if (verdict == X509_V_OK) throw TransportError{"TLS: " + error_text};
  throw TransportError{std::string{"its certificate is refused: "} +
                       OPENSSL(X509_verify_cert_error_string)(verdict)};
}

void TlsSocket::flush() {
  auto* const out = OPENSSL(SSL_get_wbio)(session());
  while (OPENSSL(BIO_ctrl)(out, BIO_CTRL_FLUSH, 0, nullptr) <= 0) {
    if (OPENSSL(BIO_test_flags)(out, BIO_FLAGS_SHOULD_RETRY) == 0) throw TransportError{openssl_error_text()};
    wait(POLLOUT);
  }
}

void TlsSocket::handshake(int (*step)(SSL*)) {
  for (int result = 0; (result = step(session())) != 1;) wait_to_retry(result);
  flush();
}

// It takes all that has come, and waits only while that is nothing.
std::size_t TlsSocket::read(std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size() && (filled == 0 || OPENSSL(SSL_has_pending)(session()) == 1)) {
    std::size_t count = 0;
    const int result = OPENSSL(SSL_read_ex)(session(), &buffer[filled], buffer.size() - filled, &count);
    filled += count;
    if (result == 1) continue;
    if (filled > 0 || OPENSSL(SSL_get_error)(session(), result) == SSL_ERROR_ZERO_RETURN) break;
    wait_to_retry(result);
  }
  return filled;
}

void TlsSocket::write(std::string_view first, std::string_view second, std::string_view third) {
  for (const auto part : {first, second, third}) {
    std::size_t count = 0;
    while (!part.empty() && OPENSSL(SSL_write_ex)(session(), part.data(), part.size(), &count) != 1)
      wait_to_retry(0);
  }
  flush();
}

void TlsSocket::finish() {
  OPENSSL(SSL_shutdown)(session());
  flush();
}

std::unique_ptr<Socket> connect_tls(Socket upstream, const std::string& host,
                                    const std::filesystem::path& ca_file) {
  auto socket = std::make_unique<TlsSocket>(std::move(upstream), context_trusting(ca_file));
  auto* const session = socket->session();
  auto name = host;
  if (!is_numeric_host(host))
    OPENSSL(SSL_ctrl)(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
  // This also takes an address.
  require_openssl(OPENSSL(SSL_set1_host)(session, host.c_str()) == 1, "expect the host's name");
  socket->handshake(OPENSSL(SSL_connect));
  return socket;
}

}  // namespace sandboxctl::net
