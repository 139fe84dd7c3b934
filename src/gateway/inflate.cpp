#include "gateway/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <utility>

#include "net/http_client.h"

namespace sandboxctl::gateway {

Inflater::Inflater() : stream_(std::make_unique<z_stream>()), buffer_(64 * KiB, '\0') {
  constexpr int either_wrapper = 32;
  if (inflateInit2(stream_.get(), MAX_WBITS + either_wrapper) != Z_OK) throw std::bad_alloc{};
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

void Inflater::feed(std::string_view piece) {
  if (piece.empty() && is_within_member_) throw net::TransportError{"its compressed body is cut short"};
  stream_->next_in = reinterpret_cast<const Bytef*>(piece.data());
  stream_->avail_in = static_cast<uInt>(piece.size());
}

std::string_view Inflater::next() {
  while (has_more_output_ || stream_->avail_in > 0) {
    // gzip may have several members.
    if (!std::exchange(is_within_member_, true)) inflateReset(stream_.get());
    stream_->next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_->avail_out = static_cast<uInt>(buffer_.size());
    const int status = inflate(stream_.get(), Z_SYNC_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw net::TransportError{"its compressed body is damaged"};
    is_within_member_ = status != Z_STREAM_END;
    has_more_output_ = is_within_member_ && stream_->avail_out == 0;
    if (const auto size = buffer_.size() - stream_->avail_out; size > 0) return {buffer_.data(), size};
  }
  return {};
}

}  // namespace sandboxctl::gateway
