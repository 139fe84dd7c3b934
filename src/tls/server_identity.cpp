#include <sandboxctl/error.h>

#include "tls/session.h"

namespace sandboxctl::tls {

struct ServerIdentity::Parts {
  Owned<SSL_CTX> context = make_context(TLS_server_method());
};

ServerIdentity::ServerIdentity(const std::filesystem::path& certificate, const std::filesystem::path& key)
    : parts_(std::make_shared<Parts>()) {
  auto* const context = parts_->context.get();
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1)
    fail(ErrorCode::invalid_argument,
         "cannot use the certificate " + certificate.string() + ": " + openssl_error_text(),
         "give a PEM file with the certificate, and then its chain");
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    fail(ErrorCode::invalid_argument, "cannot use the key " + key.string() + ": " + openssl_error_text(),
         "give the certificate's own key, as PEM");
}

async::Task<Protocol> ServerIdentity::accept(async::Stream& client) const {
  return Session::start(client, *parts_->context).handshake(SSL_accept);
}

}  // namespace sandboxctl::tls
