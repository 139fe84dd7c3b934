#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "async/stream.h"

// A handshake makes its stream an encrypted one, or throws TransportError. It gives the protocol that ALPN
// chose.
namespace sandboxctl::tls {

enum class Protocol { http1, http2 };

/// This is one sandbox's certificate authority. It is safe to use from several threads.
class CertificateAuthority {
 public:
  /// Gives the certificate and key of a new authority, as PEM.
  static std::string generate(const std::string& sandbox_name);

  explicit CertificateAuthority(const std::string& pem);
  CertificateAuthority(const CertificateAuthority&) = delete;
  CertificateAuthority& operator=(const CertificateAuthority&) = delete;
  ~CertificateAuthority();

  /// Does the server's side of the handshake as `host`, and refuses a client whose SNI names another host.
  async::Task<Protocol> accept(async::Stream& client, std::string host, Protocol newest);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// This is a server's own certificate, with its chain and its key.
class ServerIdentity {
 public:
  /// Both files are PEM. Throws UsageError.
  ServerIdentity(const std::filesystem::path& certificate, const std::filesystem::path& key);

  /// Does the server's side of the handshake, for HTTP/1.1.
  async::Task<Protocol> accept(async::Stream& client) const;

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

/// Verifies that the peer is `host`. With no `ca_file`, the system's CAs are trusted.
async::Task<Protocol> connect(async::Stream& server, std::string host, std::filesystem::path ca_file,
                              Protocol newest);

/// Says whether a connection that begins with these bytes is TLS.
inline bool starts_handshake(std::string_view bytes) { return bytes.starts_with('\x16'); }

/// Gives the server name of the ClientHello at the start of `bytes`, which is empty if it has none. Gives
/// nothing if more bytes are needed. Throws TransportError for a malformed one.
std::optional<std::string> server_name_in(std::string_view bytes);

}  // namespace sandboxctl::tls
