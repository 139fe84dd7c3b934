#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "net/socket.h"

// The threads that use these must block SIGPIPE. A handshake throws TransportError.
namespace sandboxctl::tls {

/// This is one sandbox's certificate authority. It is safe to use from several threads.
class CertificateAuthority {
 public:
  /// Gives the certificate and key of a new authority, as PEM.
  static std::string generate(const std::string& sandbox_name);

  explicit CertificateAuthority(const std::string& pem);
  CertificateAuthority(const CertificateAuthority&) = delete;
  CertificateAuthority& operator=(const CertificateAuthority&) = delete;
  ~CertificateAuthority();

  /// Does the server's side of the TLS handshake as `host`, and refuses a client whose SNI names another
  /// host.
  std::unique_ptr<net::Socket> accept(net::Socket client, const std::string& host);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Verifies that the peer is `host`. With no `ca_file`, the system's CAs are trusted.
std::unique_ptr<net::Socket> connect_tls(net::Socket upstream, const std::string& host,
                                         const std::filesystem::path& ca_file);

}  // namespace sandboxctl::tls
