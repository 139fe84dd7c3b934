#include "net/download.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/alarm.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"
#include "net/libcurl.h"
#include "net/network.h"

namespace sandboxctl::net {
namespace {

DownloadError::Cause cause_of(CURLcode status) {
  switch (status) {
    case CURLE_SSL_CONNECT_ERROR:
      return DownloadError::Cause::not_tls;
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return DownloadError::Cause::passing;
    default:
      return DownloadError::Cause::lasting;
  }
}

class CurlDownload {
 public:
  explicit CurlDownload(const Download& request) : request_(request) {
    for (const auto& line : request.headers) {
      if (line.find_first_of("\r\n") != std::string::npos)
        throw DownloadError{"a header holds a line break", DownloadError::Cause::lasting};
      headers_.reset(LIBCURL(curl_slist_append)(headers_.release(), line.c_str()));
    }
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "sandboxctl");
    if (!request.form.empty()) set(CURLOPT_POSTFIELDS, request.form.c_str());
    if (!request.ca_file.empty()) set(CURLOPT_CAINFO, request.ca_file.c_str());
    if (request.is_local) set(CURLOPT_PROXY, "");
    // The newer option that takes names is missing before libcurl 7.85.
    constexpr auto protocols = static_cast<CURLoption>(CURLOPTTYPE_LONG + 181);
    set(protocols, long{request.is_local ? CURLPROTO_HTTP | CURLPROTO_HTTPS : CURLPROTO_HTTPS});
    set(CURLOPT_FOLLOWLOCATION, request.form.empty() ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 60L);
    set(CURLOPT_BUFFERSIZE, long{256 * KiB});
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_HEADERFUNCTION, &pass_to<&CurlDownload::take_header>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_WRITEFUNCTION, &pass_to<&CurlDownload::take_body>);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &must_stop);
    if (request.is_public_only) keep_to_public_addresses();
  }

  Downloaded perform() && {
    const auto status = LIBCURL(curl_easy_perform)(easy_.get());
    throw_if_cancelled(request_.stop);
    if (failure_) std::rethrow_exception(failure_);
    if (status != CURLE_OK) {
      throw DownloadError{error_text_[0] != '\0' ? error_text_.data() : LIBCURL(curl_easy_strerror)(status),
                          cause_of(status)};
    }
    reply_.status = number(CURLINFO_RESPONSE_CODE);
    reply_.was_redirected = number(CURLINFO_REDIRECT_COUNT) > 0;
    return std::move(reply_);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    LIBCURL(curl_easy_setopt)(easy_.get(), option, value);
  }

  void keep_to_public_addresses() {
    const auto network = host_network();
    const auto site = parse_url(request_.url).site;
    if (!std::ranges::all_of(network.resolve(site.host), is_public_address))
      throw DownloadError{site.host + " has a private address", DownloadError::Cause::lasting};
    if (!network.proxy_for(site)) set(CURLOPT_OPENSOCKETFUNCTION, &open_if_public);
  }

  static curl_socket_t open_if_public(void* /*data*/, curlsocktype /*purpose*/, curl_sockaddr* peer) {
    std::array<char, NI_MAXHOST> address{};
    if (::getnameinfo(&peer->addr, peer->addrlen, address.data(), address.size(), nullptr, 0,
                      NI_NUMERICHOST) != 0 ||
        !is_public_address(address.data()))
      return CURL_SOCKET_BAD;
    return ::socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
  }

  [[nodiscard]] long number(CURLINFO which) const {
    long value = 0;
    LIBCURL(curl_easy_getinfo)(easy_.get(), which, &value);
    return value;
  }

  template <void (CurlDownload::*Take)(std::string_view)>
  static std::size_t pass_to(char* bytes, std::size_t /*one*/, std::size_t size, void* self) noexcept {
    auto& download = *static_cast<CurlDownload*>(self);
    try {
      (download.*Take)({bytes, size});
      return size;
    } catch (...) {
      download.failure_ = std::current_exception();
      return 0;
    }
  }

  static int must_stop(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
    return static_cast<int>(static_cast<CurlDownload*>(self)->request_.stop.stop_requested());
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) reply_.headers.clear();
    if (const auto colon = line.find(':'); colon != std::string_view::npos && reply_.headers.size() < 200)
      reply_.headers.emplace(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }

  void take_body(std::string_view bytes) {
    if (request_.sink && number(CURLINFO_RESPONSE_CODE) / 100 == 2) return request_.sink(bytes);
    reply_.body += bytes;
    if (reply_.body.size() > 4 * MiB)
      throw DownloadError{"the reply is over 4 MiB", DownloadError::Cause::lasting};
  }

  const Download& request_;
  Downloaded reply_;
  std::exception_ptr failure_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, LIBCURL(curl_slist_free_all)};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{LIBCURL(curl_easy_init)(), LIBCURL(curl_easy_cleanup)};
};

}  // namespace

Downloaded download(const Download& request) {
  block_sigpipe();
  return CurlDownload{request}.perform();
}

}  // namespace sandboxctl::net
