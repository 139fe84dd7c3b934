#include "archive/tar_reader.h"

#include <sandboxctl/error.h>
#include <sandboxctl/text.h>
#include <sandboxctl/units.h>

#include "archive/libarchive.h"

namespace sandboxctl::archive {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::map<std::string, std::string> attributes_of(archive_entry* entry) {
  std::map<std::string, std::string> all;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  for (int left = LIBARCHIVE(archive_entry_xattr_reset)(entry); left > 0; --left) {
    LIBARCHIVE(archive_entry_xattr_next)(entry, &name, &value, &size);
    all[text_or_empty(name)].assign(static_cast<const char*>(value), size);
  }
  return all;
}

// An id that does not fit must not wrap around to root's.
std::uint32_t narrow_id(std::int64_t id) {
  return id < 0 || id > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(id);
}

}  // namespace

Input input_from(Source source) {
  return [source = std::move(source), buffer = std::string(128 * KiB, '\0')]() mutable {
    return std::string_view{buffer.data(), source(buffer)};
  };
}

Reader::Reader(Input input, std::string hint)
    : input_(std::move(input)),
      hint_(std::move(hint)),
      reader_(LIBARCHIVE(archive_read_new)(), LIBARCHIVE(archive_read_free)) {}

void Reader::open() {
  const auto fetch = [](::archive*, void* self, const void** bytes) noexcept -> la_ssize_t {
    auto& reader = *static_cast<Reader*>(self);
    try {
      const auto piece = reader.input_();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      reader.failure_ = std::current_exception();
      return -1;
    }
  };
  must(LIBARCHIVE(archive_read_open)(handle(), this, nullptr, fetch, nullptr));
}

// A name that the locale cannot show is only a warning, and comes as its bytes.
void Reader::must(std::int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0 || status == ARCHIVE_WARN) return;
  const auto* reason = LIBARCHIVE(archive_error_string)(handle());
  fail(ErrorCode::invalid_argument,
       "cannot read the archive: " + printable(reason != nullptr ? reason : "it is damaged"), hint_);
}

std::size_t Reader::read(std::span<char> buffer) {
  const auto count = LIBARCHIVE(archive_read_data)(handle(), buffer.data(), buffer.size());
  must(count < 0 ? ARCHIVE_FATAL : 0);
  return static_cast<std::size_t>(count);
}

TarReader::TarReader(Input input, std::string hint) : Reader(std::move(input), std::move(hint)) {
  must(LIBARCHIVE(archive_read_support_format_tar)(handle()));
  open();
}

std::optional<Header> Reader::next() {
  archive_entry* entry = nullptr;
  const int status = LIBARCHIVE(archive_read_next_header)(handle(), &entry);
  must(status);
  if (status == ARCHIVE_EOF) return std::nullopt;
  const auto* hard_link = LIBARCHIVE(archive_entry_hardlink)(entry);
  return Header{
      .path = text_or_empty(LIBARCHIVE(archive_entry_pathname)(entry)),
      .mode = hard_link != nullptr ? S_IFLNK : LIBARCHIVE(archive_entry_mode)(entry),
      .size = static_cast<std::uint64_t>(LIBARCHIVE(archive_entry_size)(entry)),
      .target = text_or_empty(hard_link != nullptr ? hard_link : LIBARCHIVE(archive_entry_symlink)(entry)),
      .uid = narrow_id(LIBARCHIVE(archive_entry_uid)(entry)),
      .gid = narrow_id(LIBARCHIVE(archive_entry_gid)(entry)),
      .modified = LIBARCHIVE(archive_entry_mtime)(entry),
      .is_hard_link = hard_link != nullptr,
      .modified_nanoseconds = LIBARCHIVE(archive_entry_mtime_nsec)(entry),
      .attributes = attributes_of(entry)};
}

std::uint64_t TarReader::position() const {
  return static_cast<std::uint64_t>(LIBARCHIVE(archive_filter_bytes)(handle(), 0));
}

ZipReader::ZipReader(int file, std::string hint) : Reader({}, std::move(hint)) {
  must(LIBARCHIVE(archive_read_support_format_zip_seekable)(handle()));
  must(LIBARCHIVE(archive_read_open_fd)(handle(), file, 128 * KiB));
}

Decompressor::Decompressor(Input input, std::string hint) : Reader(std::move(input), std::move(hint)) {
  must(LIBARCHIVE(archive_read_support_filter_gzip)(handle()));
  must(LIBARCHIVE(archive_read_support_filter_zstd)(handle()));
  must(LIBARCHIVE(archive_read_support_filter_xz)(handle()));
  must(LIBARCHIVE(archive_read_support_format_raw)(handle()));
  open();
  archive_entry* whole = nullptr;
  must(LIBARCHIVE(archive_read_next_header)(handle(), &whole));
}

}  // namespace sandboxctl::archive
