#include "gateway/reply_body.h"

namespace sandboxctl::gateway {
namespace {

[[noreturn]] void refuse_encoding() {
  throw net::TransportError{"its reply is encoded in a way that cannot be searched for secrets"};
}

}  // namespace

bool GrpcMessages::feed(std::string_view piece) {
  constexpr unsigned prefix_size = 5;
  while (!piece.empty()) {
    std::size_t taken = 1;
    if (const auto byte = static_cast<unsigned char>(piece.front()); prefix_bytes_ == prefix_size) {
      taken = std::min<std::size_t>(left_, piece.size());
      left_ -= static_cast<std::uint32_t>(taken);
    } else if (prefix_bytes_++ > 0) {
      left_ = (left_ << 8U) | byte;
    } else if ((byte & 1U) != 0) {
      refuse_encoding();
    }
    piece.remove_prefix(taken);
    if (prefix_bytes_ == prefix_size && left_ == 0) prefix_bytes_ = 0;
  }
  return prefix_bytes_ == 0;
}

ReplyBody::ReplyBody(Exchange& server, net::Head& head, policy::Scrubber* scrubber)
    : server_(server), scrubber_(scrubber) {
  if (scrubber == nullptr) return;
  // gRPC-Web can also come as base64, which has no prefixes to follow.
  if (is_grpc(head.headers) && !contains(head.headers.get("content-type"), "-text")) messages_.emplace();
  const auto coding = lower_case(head.headers.get("content-encoding"));
  if (coding.empty() || coding == "identity" || head.length == 0) return;
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") refuse_encoding();
  head.headers.erase("content-encoding");
  head.length.reset();
  inflater_ = std::make_unique<Inflater>();
}

async::Task<std::string_view> ReplyBody::read_decoded() {
  while (true) {
    if (const auto inflated = inflater_ ? inflater_->next() : ""; !inflated.empty()) co_return inflated;
    const auto piece = co_await server_.read_body();
    if (inflater_) inflater_->feed(piece);
    if (!inflater_ || piece.empty()) co_return piece;
  }
}

// The end of a gRPC message is never held back, since the server may be waiting for the client's answer to
// it.
async::Task<std::string_view> ReplyBody::read_body() {
  if (scrubber_ == nullptr) co_return co_await server_.read_body();
  while (true) {
    if (std::exchange(is_at_end_of_message_, false)) {
      if (const auto rest = scrubber_->finish(); !rest.empty()) co_return rest;
    }
    scrubber_->release();
    const auto piece = co_await read_decoded();
    if (piece.empty()) co_return scrubber_->finish();
    is_at_end_of_message_ = messages_ && messages_->feed(piece);
    if (const auto scrubbed = scrubber_->feed(piece); !scrubbed.empty()) co_return scrubbed;
  }
}

}  // namespace sandboxctl::gateway
