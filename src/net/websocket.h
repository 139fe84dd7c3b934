#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/http_client.h"

// This is the client's side of RFC 6455, with no I/O of its own.
namespace sandboxctl::net::websocket {

/// Turns a GET into a WebSocket upgrade that asks for one of `protocols`.
void ask_for(Request& request, const std::string& protocols);

std::string binary(std::string_view message);
std::string ping();

class Decoder {
 public:
  /// Gives the messages that `bytes` complete, and appends to `replies` the pongs to send back. Throws
  /// TransportError.
  std::vector<std::string> feed(std::string_view bytes, std::string& replies);
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  std::string unread_, message_;
  bool is_closed_ = false;
};

}  // namespace sandboxctl::net::websocket
