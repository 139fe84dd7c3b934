#include "tree/decoder.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "wire/replies.h"

namespace sandboxctl::tree {
namespace {

[[noreturn]] void refuse(const std::string& reason) {
  fail(ErrorCode::protocol_error, "refused a tree stream: " + reason,
       "if it came from a sandbox, its server may have been tampered with");
}

}  // namespace

Decoder::Decoder(Receiver& receiver, Contents contents, std::uint64_t max_bytes)
    : receiver_(receiver), contents_(contents), max_bytes_(max_bytes) {}

void Decoder::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    if (has_ended_) refuse("it goes on after its end");
    if (content_left_ > 0) {
      const auto piece = bytes.substr(0, content_left_);
      content_left_ -= piece.size();
      bytes.remove_prefix(piece.size());
      receiver_.on_content(piece);
      continue;
    }
    const auto field = bytes.substr(0, std::min(bytes.find('\0'), bytes.size() - 1) + 1);
    bytes.remove_prefix(field.size());
    if (header_.size() + field.size() > longest_header) refuse("a header is too long");
    header_ += field;
    if (field.back() != '\0' || ++fields_ < header_fields) continue;
    fields_ = 0;
    take(decode_header(std::exchange(header_, {})));
  }
}

void Decoder::finish() const {
  if (!has_ended_) refuse("it breaks off");
}

void Decoder::take(const Entry& entry) {
  if (entry.kind == Kind::failure) {
    const auto error = wire::decode_error(entry.target);
    fail(error.code(), error.what(), error.hint());
  }
  if (std::exchange(is_in_file_, false)) receiver_.on_file_end();
  has_ended_ = entry.kind == Kind::end;
  if (has_ended_) return;

  check_place(entry);
  if (entry.kind == Kind::file && contents_ == Contents::included) {
    if (entry.size > max_bytes_ - bytes_) {
      fail(ErrorCode::limit_exceeded,
           "the files pass " + format_size(max_bytes_) + " in all" +
               (entry.path.empty() ? "" : " at " + in_quotes(printable(entry.path))),
           "take fewer at a time, or raise --max-size");
    }
    bytes_ += content_left_ = entry.size;
    is_in_file_ = true;
  }
  receiver_.on_entry(entry);
}

// Names that only ever rise rule out a second entry of one path, such as a link and then a folder.
void Decoder::check_place(const Entry& entry) {
  if (++entries_ > max_entries) {
    fail(ErrorCode::limit_exceeded, "there are over " + std::to_string(max_entries) + " files",
         "take fewer at a time");
  }
  const auto refuse_path = [&] {
    refuse(in_quotes(printable(entry.path.substr(0, 200))) + " is out of place");
  };
  if (entries_ > 1) {
    const auto parent = parent_path(entry.path);
    auto name = last_name(entry.path);
    while (!folders_.empty() && folders_.back().path != parent) folders_.pop_back();
    if (folders_.empty() || folders_.size() > deepest || entry.path.size() > longest_path ||
        entry.path.starts_with('/') || name == "." || name == ".." || name <= folders_.back().last_name) {
      refuse_path();
    }
    folders_.back().last_name = std::move(name);
  } else if (!entry.path.empty()) {
    refuse_path();
  }
  if (entry.is_folder()) folders_.push_back({entry.path, ""});
}

}  // namespace sandboxctl::tree
