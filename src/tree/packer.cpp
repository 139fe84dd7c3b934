#include "tree/packer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "wire/replies.h"

namespace sandboxctl::tree {

Packer::Packer(Walker walker, Contents contents, Rewrite rewrite)
    : walker_(std::move(walker)), contents_(contents), rewrite_(std::move(rewrite)) {}

std::size_t Packer::read(std::span<char> buffer) {
  auto room = buffer;
  while (!room.empty()) {
    if (pending_sent_ < pending_.size()) {
      const auto count = pending_.copy(room.data(), room.size(), pending_sent_);
      pending_sent_ += count;
      room = room.subspan(count);
    } else if (file_left_ > 0) {
      room = room.subspan(read_content(room.first(std::min<std::uint64_t>(room.size(), file_left_))));
    } else if (is_over_) {
      break;
    } else {
      pending_sent_ = 0;
      try {
        pending_ = next_entry();
      } catch (const Error& error) {
        pending_ = encode({.kind = Kind::failure, .target = wire::encode(error)});
        is_over_ = true;
      }
    }
  }
  return buffer.size() - room.size();
}

// The header has promised a size. Zeros make it up, and the failure that follows keeps them from being used.
std::size_t Packer::read_content(std::span<char> buffer) {
  auto count = file_fell_short_ ? 0 : read_some(file_.get(), buffer).value_or("").size();
  if (count == 0) {
    file_fell_short_ = true;
    std::ranges::fill(buffer, '\0');
    count = buffer.size();
  }
  file_left_ -= count;
  bytes_read_ += count;
  return count;
}

std::string Packer::next_entry() {
  if (file_fell_short_) {
    fail(ErrorCode::io_error, in_quotes(printable(path_)) + " shrank or failed while it was being read",
         "stop what is writing it, and try again");
  }
  while (auto found = walker_.next()) {
    auto& entry = found->entry;
    if (entry.kind != Kind::file || contents_ == Contents::omitted) return encode(entry);
    if (const auto content = rewrite_ ? rewrite_(*found) : std::nullopt) {
      entry.size = content->size();
      return encode(entry) + *content;
    }
    file_ = open_regular_at(found->folder, found->name);
    if (!file_) continue;
    if (before_read) before_read(file_.get(), entry.path);
    entry = describe(entry.path, status_of(file_.get()));
    path_ = entry.path.empty() ? found->name : entry.path;
    file_left_ = entry.size;
    return encode(entry);
  }
  is_over_ = true;
  return encode({.kind = Kind::end});
}

}  // namespace sandboxctl::tree
