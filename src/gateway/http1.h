#pragma once

#include "gateway/exchange.h"

namespace sandboxctl::gateway {

/// The exchange is a client's if it writes a request first, and otherwise a server's.
class Http1Exchange final : public Exchange {
 public:
  explicit Http1Exchange(async::Stream& stream) : stream_(stream) {}

  async::Task<std::optional<net::Head>> read_head() override;
  async::Task<std::string_view> read_body() override;
  [[nodiscard]] bool has_read_all() const override { return parser_ && parser_->has_ended(); }

  async::Task<> write_head(net::Head head, std::string_view start) override;
  async::Task<> write_body(std::string_view piece) override;
  async::Task<> end(net::Headers trailers) override;

  [[nodiscard]] async::Stream* upgradable_stream() const override { return &stream_; }
  /// Says whether the connection can carry another exchange.
  [[nodiscard]] bool leaves_connection_usable() const {
    return keeps_alive_ && has_written_all_ && has_read_all();
  }

 private:
  std::string format_request(net::Head head);
  std::string format_reply(net::Head head);
  async::Task<> parse_more();

  async::Stream& stream_;
  std::unique_ptr<net::MessageParser> parser_;
  std::string method_;
  bool is_client_ = false, peer_takes_chunks_ = true, keeps_alive_ = false, is_chunked_ = false,
       has_written_all_ = false;
};

}  // namespace sandboxctl::gateway
