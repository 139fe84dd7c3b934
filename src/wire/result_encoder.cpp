#include "wire/result_encoder.h"

#include <sandboxctl/json.h>

#include "base/text.h"
#include "wire/replies.h"

namespace sandboxctl::wire {
namespace {

constexpr std::size_t slice_size = 48 * KiB;  // a multiple of 3, so that pieces of base64 join up

// A slice that does not end inside a character.
std::string text_slice(const OutputBuffer& bytes, std::size_t from, std::size_t to) {
  auto slice = bytes.slice(from, std::min(to - from, slice_size + 3));
  auto end = std::min(slice.size(), slice_size);
  while (end < slice.size() && (static_cast<unsigned char>(slice[end]) & 0xc0U) == 0x80) ++end;
  slice.resize(end);
  return slice;
}

bool holds_utf8(const OutputBuffer& bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    const auto slice = text_slice(bytes, at, bytes.size());
    if (!is_utf8(slice)) return false;
    at += slice.size();
  }
  return true;
}

}  // namespace

ResultEncoder::ResultEncoder(Result exit_status, const OutputBuffer& out, const OutputBuffer& err,
                             ResultStyle style)
    : style_(style) {
  const bool native = style == ResultStyle::native;
  exit_status.truncated = out.dropped() + err.dropped() > 0;
  exit_status.out_gap = out.gap();
  exit_status.err_gap = err.gap();
  auto opening =
      native ? encode_exit_status(exit_status)
             : R"({"status":"success","output":{"return_code":)" + std::to_string(exit_status.exit_code);
  if (native) opening.pop_back();
  parts_.push_back({opening});
  add_member("stdout", out, false);
  add_member("stderr", err, false);
  if (native && !holds_utf8(out)) add_member("stdout_base64", out, true);
  if (native && !holds_utf8(err)) add_member("stderr_base64", err, true);
  parts_.push_back({native ? "}\n" : "}}\n"});
}

void ResultEncoder::add_member(const std::string& key, const OutputBuffer& bytes, bool as_base64) {
  parts_.push_back({",\"" + key + "\":\""});
  // Microbots has no member for a gap, and shows the text to a model.
  const auto gap = style_ == ResultStyle::microbots ? bytes.gap() : std::nullopt;
  if (gap) {
    const auto quoted = json_quote(gap->marker());
    parts_.push_back({.bytes = &bytes, .to = gap->offset});
    parts_.push_back({quoted.substr(1, quoted.size() - 2)});
  }
  parts_.push_back(
      {.bytes = &bytes, .from = gap ? gap->offset : 0, .to = bytes.size(), .as_base64 = as_base64});
  parts_.push_back({"\""});
}

std::string ResultEncoder::next() {
  std::string piece;
  while (!parts_.empty() && piece.size() < slice_size) {
    auto& part = parts_.front();
    if (part.bytes == nullptr) {
      piece += part.literal;
    } else {
      const auto slice = part.as_base64 ? part.bytes->slice(part.from, slice_size)
                                        : text_slice(*part.bytes, part.from, part.to);
      const auto quoted = json_quote(part.as_base64 ? to_base64(slice) : slice);
      piece.append(quoted, 1, quoted.size() - 2);
      part.from += slice.size();
      if (part.from < part.to) continue;
    }
    parts_.pop_front();
  }
  return piece;
}

}  // namespace sandboxctl::wire
