#pragma once

#include <memory>
#include <span>

#include "net/http_client.h"
#include "net/reply_reader.h"

namespace sandboxctl::net {

/// Sends one request and reads its reply, on a non-blocking socket.
class Transfer {
 public:
  Transfer(int socket, const Request& request, const std::vector<std::string>& headers);

  Response perform();

  /// After a failure, this says whether the peer closed the connection without sending anything.
  [[nodiscard]] bool was_ignored() const { return peer_has_closed_ && !reader_.has_begun(); }
  [[nodiscard]] bool leaves_connection_usable() const;

 private:
  [[nodiscard]] bool has_more_to_send() const;
  [[nodiscard]] std::span<char> buffer() const { return {buffer_.get(), buffer_size_}; }
  void take_from_source();
  void send();
  void receive();

  int socket_;
  const Request& request_;
  std::size_t buffer_size_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-avoid-c-arrays): a vector would touch every page
  /// `outgoing_` holds the head or a chunk. The two views are the unsent parts of it and of Request::body.
  std::string outgoing_;
  std::string_view unsent_, unsent_body_;
  bool source_is_open_, peer_reads_ = true, peer_has_closed_ = false;
  Response response_;
  ReplyReader reader_{response_, request_.sink};
  Deadline silence_;
};

}  // namespace sandboxctl::net
