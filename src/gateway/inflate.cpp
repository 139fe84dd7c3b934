#include "gateway/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "net/socket.h"

namespace sandboxctl::gateway {
namespace {

class Inflater {
 public:
  explicit Inflater(net::BodySource source) : source_(std::move(source)) {
    constexpr int either_wrapper = 32;
    if (inflateInit2(&stream_, MAX_WBITS + either_wrapper) != Z_OK) throw std::bad_alloc{};
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::string_view next() {
    while (has_more_output_ || take_input()) {
      // gzip may have several members.
      if (!std::exchange(is_within_member_, true)) inflateReset(&stream_);
      stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      stream_.avail_out = static_cast<uInt>(buffer_.size());
      const int status = inflate(&stream_, Z_SYNC_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        throw net::TransportError{"its compressed body is damaged"};
      is_within_member_ = status != Z_STREAM_END;
      has_more_output_ = is_within_member_ && stream_.avail_out == 0;
      if (const auto size = buffer_.size() - stream_.avail_out; size > 0) return {buffer_.data(), size};
    }
    if (is_within_member_) throw net::TransportError{"its compressed body is cut short"};
    return {};
  }

 private:
  bool take_input() {
    if (stream_.avail_in > 0) return true;
    const auto piece = source_();
    stream_.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream_.avail_in = static_cast<uInt>(piece.size());
    return !piece.empty();
  }

  net::BodySource source_;
  z_stream stream_{};
  std::string buffer_ = std::string(64 * KiB, '\0');
  bool is_within_member_ = false, has_more_output_ = false;
};

}  // namespace

net::BodySource inflated(net::BodySource source) {
  return [inflater = std::make_shared<Inflater>(std::move(source))] { return inflater->next(); };
}

}  // namespace sandboxctl::gateway
