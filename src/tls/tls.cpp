#include "tls/tls.h"

#include <arpa/inet.h>
#include <poll.h>

#include <array>
#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/text.h"
#include "tls/tls_socket.h"

namespace sandboxctl::tls {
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
  auto made = make_context(TLS_client_method());
  const int loaded = ca_file.empty() ? SSL_CTX_set_default_verify_paths(made.get())
                                     : SSL_CTX_load_verify_file(made.get(), ca_file.c_str());
  if (loaded != 1) throw net::TransportError{"cannot read the authorities to trust: " + openssl_error_text()};
  SSL_CTX_set_verify(made.get(), SSL_VERIFY_PEER, nullptr);
  return *(context = std::move(made));
}

}  // namespace

Owned<SSL_CTX> make_context(const SSL_METHOD* method) {
  auto context = own(SSL_CTX_new(method));
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_default_read_buffer_len(context.get(), batch_size);
  // HTTP's own framing shows a body that was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  return context;
}

bool is_numeric_host(const std::string& host) {
  in_addr address{};
  return contains(host, ":") || ::inet_pton(AF_INET, host.c_str(), &address) == 1;
}

TlsSocket::TlsSocket(net::Socket plain, SSL_CTX& context)
    : net::Socket(std::move(plain)), session_(own(SSL_new(&context))) {
  auto in = own(BIO_new_socket(fd(), BIO_NOCLOSE));
  auto out = own(BIO_new(BIO_f_buffer()));
  BIO_set_write_buffer_size(out.get(), batch_size + (4 * KiB));
  BIO_push(out.get(), own(BIO_new_socket(fd(), BIO_NOCLOSE)).release());
  SSL_set_bio(session(), in.release(), out.release());
}

void TlsSocket::wait_to_retry(int result) {
  const int problem = SSL_get_error(session(), result);
  if (problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE) {
    wait(problem == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
    return;
  }
  const auto error_text = openssl_error_text();
  const auto verdict = SSL_get_verify_result(session());
  if (verdict == X509_V_OK) throw net::TransportError{"TLS: " + error_text};
  throw net::TransportError{std::string{"its certificate is refused: "} +
                            X509_verify_cert_error_string(verdict)};
}

void TlsSocket::flush() {
  auto* const out = SSL_get_wbio(session());
  while (BIO_flush(out) <= 0) {
    if (BIO_should_retry(out) == 0) throw net::TransportError{openssl_error_text()};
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
  while (filled < buffer.size() && (filled == 0 || SSL_has_pending(session()) == 1)) {
    std::size_t count = 0;
    const int result = SSL_read_ex(session(), &buffer[filled], buffer.size() - filled, &count);
    filled += count;
    if (result == 1) continue;
    if (filled > 0 || SSL_get_error(session(), result) == SSL_ERROR_ZERO_RETURN) break;
    wait_to_retry(result);
  }
  return filled;
}

void TlsSocket::write(std::string_view first, std::string_view second, std::string_view third) {
  for (const auto part : {first, second, third}) {
    std::size_t count = 0;
    while (!part.empty() && SSL_write_ex(session(), part.data(), part.size(), &count) != 1) wait_to_retry(0);
  }
  flush();
}

void TlsSocket::finish() {
  SSL_shutdown(session());
  flush();
}

std::unique_ptr<net::Socket> connect_tls(net::Socket upstream, const std::string& host,
                                         const std::filesystem::path& ca_file) {
  auto socket = std::make_unique<TlsSocket>(std::move(upstream), context_trusting(ca_file));
  auto* const session = socket->session();
  if (!is_numeric_host(host)) SSL_set_tlsext_host_name(session, host.c_str());
  // This also takes an address.
  require_openssl(SSL_set1_host(session, host.c_str()) == 1, "expect the host's name");
  socket->handshake(SSL_connect);
  return socket;
}

}  // namespace sandboxctl::tls
