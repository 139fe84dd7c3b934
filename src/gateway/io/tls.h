#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "gateway/io/socket.h"

// The threads that use these must block SIGPIPE. A handshake throws TransportError.
namespace sandboxctl::gateway {

/// One sandbox's certificate authority. Safe to use from several threads.
class Authority {
 public:
  /// Gives a new one's certificate and key, as PEM.
  static std::string generate(const std::string& sandbox_name);

  explicit Authority(const std::string& pem);
  Authority(const Authority&) = delete;
  Authority& operator=(const Authority&) = delete;
  ~Authority();

  /// Answers as `host`, and refuses a client that names any other.
  std::unique_ptr<Socket> accept(Socket client, const std::string& host);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The certificate that generate() gave, without the key.
std::string certificate_in(const std::string& pem);

/// Verifies that the peer is `host`. With no `ca_file`, the system's authorities count.
std::unique_ptr<Socket> connect_tls(Socket upstream, const std::string& host,
                                    const std::filesystem::path& ca_file);

}  // namespace sandboxctl::gateway
