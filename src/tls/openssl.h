#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>

namespace sandboxctl::tls {

struct OpensslDeleter {
  void operator()(BIO* bio) const { BIO_free_all(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, OpensslDeleter>;

/// Gives the reason for this thread's last OpenSSL failure, and clears the error queue.
std::string openssl_error_text();
/// Throws io_error unless `holds` is true.
void require_openssl(bool holds, const char* action);

template <typename Object>
Owned<Object> own(Object* made) {
  require_openssl(made != nullptr, "make an object");
  return Owned<Object>{made};
}

}  // namespace sandboxctl::tls
