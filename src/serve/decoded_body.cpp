#include "serve/decoded_body.h"

namespace sandboxctl::serve {
namespace {

[[noreturn]] void fail_as_damaged(const net::TransportError& error) {
  fail(ErrorCode::invalid_argument, std::string{"the upload is not proper gzip: "} + error.what(),
       "leave out Content-Encoding");
}

}  // namespace

DecodedBody::DecodedBody(Call& call) : call_(call) {
  const auto encoding = lower_case(call.header("content-encoding"));
  if (encoding == "gzip") inflater_ = std::make_unique<gateway::Inflater>();
  if (!inflater_ && !encoding.empty() && encoding != "identity")
    fail(ErrorCode::unsupported, "the body's encoding is unknown", "use gzip, or none");
}

Task<std::string_view> DecodedBody::read_body() {
  if (!inflater_) co_return co_await call_.read_body();
  // A few bytes can stand for very many, which must not keep the loop to themselves.
  co_await async::yield();
  for (bool has_ended = false;;) {
    try {
      if (const auto piece = inflater_->next(); !piece.empty() || has_ended) co_return piece;
    } catch (const net::TransportError& error) {
      fail_as_damaged(error);
    }
    const auto packed = co_await call_.read_body();
    has_ended = packed.empty();
    try {
      inflater_->feed(packed);
    } catch (const net::TransportError& error) {
      fail_as_damaged(error);
    }
  }
}

}  // namespace sandboxctl::serve
