#pragma once

#include <sandboxctl/error.h>

#include "async/stream.h"
#include "net/messages.h"

namespace sandboxctl::gateway {

/// An exchange is one request and its reply, as one side of a connection sees them. One task may read while
/// another writes. A malformed request throws UsageError, and any other failure TransportError.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// Skips interim replies. Gives nothing if the peer closes first.
  virtual async::Task<std::optional<net::Head>> read_head() = 0;
  /// Gives the next piece, which is valid until the next call. An empty piece marks the end.
  virtual async::Task<std::string_view> read_body() = 0;
  [[nodiscard]] virtual bool has_read_all() const = 0;
  /// Only HTTP/2 has trailers.
  [[nodiscard]] virtual net::Headers trailers() const { return {}; }

  /// The head has no hop-by-hop header but for an upgrade, and its `length` decides the framing. A request
  /// names its site in a Host header. `start` is the first part of the body.
  virtual async::Task<> write_head(net::Head head, std::string_view start) = 0;
  virtual async::Task<> write_body(std::string_view piece) = 0;
  virtual async::Task<> end(net::Headers trailers) = 0;

  /// Gives the connection, for use after status 101. HTTP/2 has none.
  [[nodiscard]] virtual async::Stream* upgradable_stream() const { return nullptr; }
};

/// Throws limit_exceeded past `maximum` bytes.
template <typename Body>
async::Task<std::string> read_whole(Body& source, std::size_t maximum) {
  std::string body;
  while (true) {
    const auto piece = co_await source.read_body();
    if (piece.empty()) co_return body;
    if (body.size() + piece.size() > maximum)
      fail(ErrorCode::limit_exceeded, "the body is over " + format_size(maximum));
    body += piece;
  }
}

inline bool is_grpc(const net::Headers& headers) {
  return lower_case(headers.get("content-type")).starts_with("application/grpc");
}

}  // namespace sandboxctl::gateway
