#include "base/text.h"
#include "net/http_client.h"
#include "tls/session.h"

namespace sandboxctl::tls {

// OpenSSL reads the message as a server would, and is stopped before it answers.
std::optional<std::string> server_name_in(std::string_view bytes) {
  const auto context = make_context(TLS_server_method());
  std::optional<std::string> name;
  const auto take_name = [](SSL* ssl, int* /*alert*/, void* found) {
    const auto* const named = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    *static_cast<std::optional<std::string>*>(found) = lower_case(named != nullptr ? named : "");
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  };
  SSL_CTX_set_tlsext_servername_callback(context.get(), +take_name);
  SSL_CTX_set_tlsext_servername_arg(context.get(), &name);
  const auto ssl = own(SSL_new(context.get()));
  auto input = own(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
  BIO_set_mem_eof_return(input.get(), -1);
  SSL_set_bio(ssl.get(), input.release(), own(BIO_new(BIO_s_null())).release());
  const bool needs_more = SSL_get_error(ssl.get(), SSL_accept(ssl.get())) == SSL_ERROR_WANT_READ;
  const auto error_text = openssl_error_text();
  if (name || needs_more) return name;
  throw net::TransportError{"TLS: " + error_text};
}

}  // namespace sandboxctl::tls
