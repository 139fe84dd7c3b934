#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "net/messages.h"
#include "tls/tls.h"

namespace sandboxctl::test {

/// A server on the loopback, for plain HTTP and for TLS alike.
class WebServer {
 public:
  /// Takes a request as it came, with its body unchunked, and gives the bytes to answer with.
  using Script = std::function<std::string(const std::string&)>;

  /// Its certificate is for `host`, from an authority that is written to `ca_file`.
  WebServer(Script script, const std::string& host, const std::filesystem::path& ca_file);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer() { signal_eventfd(ending_.get()); }

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::vector<std::string> requests();

  static std::string reply(const std::string& body, const std::string& headers = {}, int status = 200);

 private:
  async::Task<> serve(async::Stream& client, std::string host);

  Script script_;
  std::string pem_ = tls::CertificateAuthority::generate("test");
  tls::CertificateAuthority authority_{pem_};
  UniqueFd listener_, ending_ = make_eventfd();
  std::mutex mutex_;
  std::vector<std::string> requests_;
  std::list<std::jthread> connections_;
  std::jthread acceptor_;
};

}  // namespace sandboxctl::test
