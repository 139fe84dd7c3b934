#include "layer/entry.h"

#include <sandboxctl/units.h>

#include "base/error.h"
#include "wire/json.h"

// Each entry is the size of its header, the header in CBOR, and a file's content. Both ends are one build on
// one machine. Unlike JSON text, CBOR takes any bytes in a name.
namespace sandboxctl::layer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, kind, path, permissions, uid, gid, modified_seconds,
                                   modified_nanoseconds, size, target, attributes)

namespace {

void put_header(const Sink& sink, std::string header) {
  const auto size = static_cast<std::uint32_t>(header.size());
  sink(header.insert(0, reinterpret_cast<const char*>(&size), sizeof size));
}

void read_exactly(const Source& stream, std::span<char> buffer) {
  while (!buffer.empty()) {
    const auto count = stream(buffer);
    if (count == 0) fail(ErrorCode::io_error, "the layer ends too early");
    buffer = buffer.subspan(count);
  }
}

}  // namespace

Receiver encode_entries(Sink sink) {
  return [sink = std::move(sink), buffer = std::string(128 * KiB, '\0')](const Entry& entry,
                                                                         const Source& content) mutable {
    std::string header;
    wire::Json::to_cbor(entry, header);
    put_header(sink, std::move(header));
    for (auto left = entry.size; left > 0;) {
      const auto piece = std::span{buffer}.first(std::min<std::uint64_t>(left, buffer.size()));
      read_exactly(content, piece);
      sink({piece.data(), piece.size()});
      left -= piece.size();
    }
  };
}

void encode_end(const Sink& sink) { put_header(sink, {}); }

void decode_entries(const Source& stream, const Receiver& receiver) {
  while (true) {
    std::uint32_t size = 0;
    read_exactly(stream, {reinterpret_cast<char*>(&size), sizeof size});
    if (size == 0) return;
    std::string header(size, '\0');
    read_exactly(stream, header);
    const auto entry = wire::Json::from_cbor(header).get<Entry>();
    receiver(entry, [&stream, left = entry.size](std::span<char> buffer) mutable {
      const auto piece = buffer.first(std::min<std::uint64_t>(left, buffer.size()));
      read_exactly(stream, piece);
      left -= piece.size();
      return piece.size();
    });
  }
}

}  // namespace sandboxctl::layer
