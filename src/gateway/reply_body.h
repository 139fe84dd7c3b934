#pragma once

#include "gateway/exchange.h"
#include "gateway/inflate.h"
#include "policy/scrubber.h"

namespace sandboxctl::gateway {

/// Follows the length prefixes of a gRPC body.
class GrpcMessages {
 public:
  /// Says whether the piece ends with the end of a message. Throws TransportError for a compressed message.
  bool feed(std::string_view piece);

 private:
  unsigned prefix_bytes_ = 0;
  std::uint32_t left_ = 0;
};

/// Reads a reply's body as the client is to get it.
class ReplyBody {
 public:
  /// With a scrubber, the body is also decompressed, and `head` is changed to say so. What cannot be searched
  /// is refused.
  ReplyBody(Exchange& server, net::Head& head, policy::Scrubber* scrubber);

  async::Task<std::string_view> read_body();

 private:
  async::Task<std::string_view> read_decoded();

  Exchange& server_;
  policy::Scrubber* scrubber_;
  std::unique_ptr<Inflater> inflater_;
  std::optional<GrpcMessages> messages_;
  bool is_at_end_of_message_ = false;
};

}  // namespace sandboxctl::gateway
