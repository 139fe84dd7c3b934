#include "net/tcp.h"

#include <poll.h>

#include <array>
#include <thread>
#include <vector>

#include "base/socket.h"
#include "base/uninherited_fd.h"
#include "net/http_client.h"
#include "net/libcurl.h"

namespace sandboxctl::net {
namespace {

// A connection that libcurl has made, with its TLS, and on which it speaks no protocol.
class CurlConnection {
 public:
  CurlConnection(const std::string& address, const std::optional<Tls>& tls, std::chrono::milliseconds timeout,
                 const std::string& proxy) {
    easy_.reset(LIBCURL(curl_easy_init)());
    set(CURLOPT_URL, ((tls ? "https://" : "http://") + address).c_str());
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_PROXY, proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(timeout.count()));
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    own_the_socket();
    if (tls) configure(*tls);
    if (tls && !tls->server_name.empty()) ask_for(tls->server_name, address);
    const auto status = LIBCURL(curl_easy_perform)(easy_.get());
    if (status != CURLE_OK)
      throw TransportError{error_text_[0] != '\0' ? error_text_.data() : LIBCURL(curl_easy_strerror)(status)};
    LIBCURL(curl_easy_getinfo)(easy_.get(), CURLINFO_ACTIVESOCKET, &socket_);
  }

  [[nodiscard]] int socket() const { return socket_; }

  /// Copies both ways, until either side ends.
  void serve(int local) {
    const auto receive = LIBCURL(curl_easy_recv);
    const auto send = LIBCURL(curl_easy_send);
    std::vector<char> buffer(64 * KiB);
    std::string inward;
    std::string outward;
    for (bool peer_has_ended = false; !peer_has_ended || !inward.empty();) {
      // TLS may hold bytes that poll() knows nothing of, so the wait comes only when a turn has moved none.
      std::size_t received = 0;
      std::size_t sent = 0;
      if (inward.empty()) {
        const auto status = receive(easy_.get(), buffer.data(), buffer.size(), &received);
        peer_has_ended = status != CURLE_AGAIN && received == 0;
        inward.append(buffer.data(), received);
      }
      if (outward.empty()) {
        const auto bytes = read_some(local, buffer);
        if (!bytes) return;
        outward = *bytes;
      }
      if (!outward.empty()) {
        const auto status = send(easy_.get(), outward.data(), outward.size(), &sent);
        if (status != CURLE_OK && status != CURLE_AGAIN) sent = outward.size();  // it may still have a reply
        outward.erase(0, sent);
      }
      const auto delivered = inward.empty() ? 0 : send_some(local, inward).value_or(inward.size());
      inward.erase(0, delivered);
      if (received + sent + delivered > 0 || peer_has_ended) continue;
      std::array polled{interest(socket_, inward, outward), interest(local, outward, inward)};
      ::poll(polled.data(), polled.size(), -1);
    }
  }

 private:
  struct Cleanup {
    void operator()(CURL* easy) const { LIBCURL(curl_easy_cleanup)(easy); }
  };

  void set(CURLoption option, auto value) { LIBCURL(curl_easy_setopt)(easy_.get(), option, value); }

  static pollfd interest(int fd, const std::string& from_it, const std::string& for_it) {
    const auto events = (from_it.empty() ? POLLIN : 0) | (for_it.empty() ? 0 : POLLOUT);
    return {.fd = events != 0 ? fd : -1, .events = static_cast<short>(events), .revents = 0};
  }

  // A socket of libcurl's own would pass to children, and keep a dead owner's lease open.
  void own_the_socket() {
    const curl_opensocket_callback open = [](void* self, curlsocktype, curl_sockaddr* to) noexcept {
      UniqueFd made{::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol)};
      return made ? static_cast<CurlConnection*>(self)->sockets_.emplace_back(std::move(made)).get()
                  : CURL_SOCKET_BAD;
    };
    const curl_closesocket_callback keep = [](void*, curl_socket_t) noexcept { return 0; };
    set(CURLOPT_OPENSOCKETFUNCTION, open);
    set(CURLOPT_OPENSOCKETDATA, this);
    set(CURLOPT_CLOSESOCKETFUNCTION, keep);
  }

  void configure(const Tls& tls) {
    set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    set(CURLOPT_SSL_VERIFYPEER, tls.verifies ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, tls.verifies ? 2L : 0L);
    if (!tls.ca.empty()) {
      set(CURLOPT_CAINFO, tls.ca.c_str());
      set(CURLOPT_CAPATH, nullptr);
    }
    if (!tls.certificate.empty()) set(CURLOPT_SSLCERT, tls.certificate.c_str());
    if (!tls.key.empty()) set(CURLOPT_SSLKEY, tls.key.c_str());
  }

  void ask_for(const std::string& name, const std::string& address) {
    set(CURLOPT_URL, ("https://" + name).c_str());
    detour_ = "::" + address;
    detours_.data = detour_.data();
    set(CURLOPT_CONNECT_TO, &detours_);
  }

  std::string detour_;
  curl_slist detours_{};
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  /// One for each address that was tried.
  std::vector<UninheritedFd> sockets_;
  std::unique_ptr<CURL, Cleanup> easy_;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
};

}  // namespace

UniqueFd dial_tcp(const std::string& address, const std::optional<Tls>& tls,
                  std::chrono::milliseconds timeout, const std::string& proxy) {
  auto connection = std::make_unique<CurlConnection>(address, tls, timeout, proxy);
  if (!tls) return duplicate(connection->socket());
  auto ends = make_socket_pair();
  set_nonblocking(ends.second.get());
  std::thread{[connection = std::move(connection), local = UninheritedFd{std::move(ends.second)}]() mutable {
    block_sigpipe();
    connection->serve(local.get());
    connection.reset();
  }}.detach();
  return std::move(ends.first);
}

}  // namespace sandboxctl::net
