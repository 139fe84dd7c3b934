#include "tls/tls.h"

#include <array>
#include <map>
#include <mutex>

#include "base/environment.h"
#include "net/http_client.h"
#include "tls/session.h"

namespace sandboxctl::tls {
namespace {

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

async::Task<Protocol> connect(async::Stream& server, std::string host, std::filesystem::path ca_file,
                              Protocol newest) {
  auto& session = Session::start(server, context_trusting(ca_file));
  auto* const ssl = session.ssl();
  if (!is_numeric_host(host)) SSL_set_tlsext_host_name(ssl, host.c_str());
  // This also takes an address.
  require_openssl(SSL_set1_host(ssl, host.c_str()) == 1, "expect the host's name");
  const auto offered = alpn_list(newest);
  SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(offered.data()),
                      static_cast<unsigned>(offered.size()));
  co_return co_await session.handshake(SSL_connect);
}

}  // namespace sandboxctl::tls
