#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/exchange.h"
#include "loop/outbox.h"

namespace sandboxctl::server {

/// Serves one client's HTTP/1.1 connection.
class Connection final : public Exchange {
 public:
  struct Hooks {
    /// Throws to refuse the request.
    std::function<void(Connection&, const RequestHead&)> admit;
    std::function<void(Connection&)> on_closed;
  };

  Connection(EventLoop& loop, UniqueFd socket, const std::vector<Endpoint>& routes, Hooks hooks);

  void close();

  void reply(std::string_view json) override;
  void reply_error(const Error& error) override;
  void begin_stream(std::string_view content_type) override;
  void upgrade(std::string_view protocol) override;
  void send(std::string_view first, std::string_view second) override;
  void send_from(int pipe, std::size_t size) override { outbox_.write_from(pipe, size); }
  UniqueFd take_socket() override;
  void end_stream() override;
  [[nodiscard]] bool is_congested() const override { return outbox_.held() > 0; }
  void pause_body(bool paused) override;

 private:
  enum class Reply { pending, streaming, upgraded, complete };

  void receive();
  void consume(std::string_view bytes);
  void parse(std::string_view& bytes);
  void begin_request(const RequestHead& head);
  void choose_route(const std::string& path);
  void send_whole(int status, std::string_view json, const std::string& headers);
  void send_head(int status, const std::string& headers);
  void complete_reply();
  void move_on();
  void update_reading();

  EventLoop& loop_;
  UniqueFd socket_;
  const std::vector<Endpoint>& routes_;
  Hooks hooks_;
  Watch readable_, hung_up_;
  Outbox outbox_;
  Timer next_turn_, io_timeout_;
  bool is_closed_ = false;

  /// These bytes have been received, but the parser has not taken them yet.
  std::string unparsed_;
  RequestParser parser_;
  Request request_;
  const Endpoint* route_ = nullptr;
  /// If the request's method is not allowed for its path, this lists the methods that are.
  std::string other_methods_;
  bool body_is_paused_ = false;
  Reply reply_ = Reply::pending;
  bool ends_after_reply_ = false;
  std::unique_ptr<Call> call_;
};

}  // namespace sandboxctl::server
