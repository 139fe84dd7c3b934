#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/client.h"

// A client's side of RFC 6455, with no input or output of its own.
namespace sandboxctl::http::websocket {

/// Makes a GET ask for one of `protocols`.
void ask_for(Request& request, const std::string& protocols);

std::string binary(std::string_view message);
std::string ping();

class Decoder {
 public:
  /// Gives the messages that `bytes` complete, and adds to `replies` what the peer is owed. Throws
  /// TransportError.
  std::vector<std::string> feed(std::string_view bytes, std::string& replies);
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  std::string unread_, message_;
  bool is_closed_ = false;
};

}  // namespace sandboxctl::http::websocket
