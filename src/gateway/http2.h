#pragma once

#include <deque>
#include <map>

#include "gateway/exchange.h"
#include "gateway/gateway.h"

struct nghttp2_session;

// These classes put HTTP/2, by nghttp2, behind the interface of an exchange.
namespace sandboxctl::gateway {

/// A client without TLS starts its connection with these bytes.
inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0";

class Http2Session;

/// This is one stream. Destroying it before its end resets it.
class Http2Exchange final : public Exchange {
 public:
  explicit Http2Exchange(Http2Session& session);
  Http2Exchange(const Http2Exchange&) = delete;
  Http2Exchange& operator=(const Http2Exchange&) = delete;
  ~Http2Exchange() override;

  async::Task<std::optional<net::Head>> read_head() override;
  async::Task<std::string_view> read_body() override;
  [[nodiscard]] bool has_read_all() const override { return has_input_ended_ && received_.empty(); }
  [[nodiscard]] net::Headers trailers() const override { return trailers_; }

  async::Task<> write_head(net::Head head, std::string_view start) override;
  async::Task<> write_body(std::string_view piece) override;
  async::Task<> end(net::Headers trailers) override;

  /// Ends when the peer resets the stream.
  async::Task<> until_reset();

 private:
  friend class Http2Session;
  void take_header(std::string_view name, std::string_view value);
  void complete_head(bool ends_stream);
  void submit(net::Head head);
  void close(std::string reason);
  void require_open() const;

  Http2Session& session_;
  std::int32_t id_ = 0;
  async::Signal changed_;
  net::Head head_;
  net::Headers trailers_, own_trailers_;
  std::size_t head_bytes_ = 0;
  /// The peer gets room for more when read_body() takes the first and hands it out as the second.
  std::string received_, piece_;
  Share held_;
  /// This is the rest of what write_body() is waiting to send.
  std::string_view unsent_;
  std::optional<std::string> closed_because_;
  bool has_head_ = false, has_input_ended_ = false, is_ending_ = false, has_written_all_ = false,
       expects_no_body_ = false;
};

class Http2Session {
 public:
  enum class Role { server, client, client_without_tls };

  /// The bytes that wait in its streams are added to `held_bytes`, and a stream is reset past the limit.
  Http2Session(async::Stream& stream, Role role, std::size_t& held_bytes);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  /// Its exchanges must have gone.
  ~Http2Session();

  /// Moves the frames until the connection ends, and then closes all streams.
  async::Task<> run();
  /// Gives a server its next request.
  async::Task<std::unique_ptr<Http2Exchange>> accept();
  /// Says whether a client may open one more stream.
  [[nodiscard]] bool has_room() const;

 private:
  friend class Http2Exchange;
  struct Callbacks;
  async::Task<> receive_frames();
  async::Task<> send_frames();

  async::Stream& stream_;
  Role role_;
  std::size_t& held_bytes_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::size_t exchanges_ = 0;
  bool has_ended_ = false;
  async::Signal has_output_, has_request_;
  std::map<std::int32_t, Http2Exchange*> streams_;
  std::deque<std::unique_ptr<Http2Exchange>> arriving_;
};

}  // namespace sandboxctl::gateway
