#include "archive/tar_reader.h"

#include <sandboxctl/error.h>

#include "archive/libarchive.h"

namespace sandboxctl::archive {

TarReader::TarReader(Input input)
    : input_(std::move(input)), reader_(LIBARCHIVE(archive_read_new)(), LIBARCHIVE(archive_read_free)) {
  const auto fetch = [](::archive*, void* self, const void** bytes) noexcept -> la_ssize_t {
    auto& reader = *static_cast<TarReader*>(self);
    try {
      const auto piece = reader.input_();
      *bytes = piece.data();
      return static_cast<la_ssize_t>(piece.size());
    } catch (...) {
      reader.failure_ = std::current_exception();
      return -1;
    }
  };
  must(LIBARCHIVE(archive_read_support_format_tar)(reader_.get()));
  must(LIBARCHIVE(archive_read_open)(reader_.get(), this, nullptr, fetch, nullptr));
}

// A name that the locale cannot show is only a warning, and comes as its bytes.
void TarReader::must(std::int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0 || status == ARCHIVE_WARN) return;
  const auto* reason = LIBARCHIVE(archive_error_string)(reader_.get());
  fail(ErrorCode::invalid_argument,
       std::string{"cannot read the archive: "} + (reason != nullptr ? reason : "it is damaged"),
       "make it with: tar -czf FILE -C FOLDER .");
}

std::optional<Header> TarReader::next() {
  archive_entry* entry = nullptr;
  const int status = LIBARCHIVE(archive_read_next_header)(reader_.get(), &entry);
  must(status);
  if (status == ARCHIVE_EOF) return std::nullopt;
  const auto* path = LIBARCHIVE(archive_entry_pathname)(entry);
  const bool is_hard_link = LIBARCHIVE(archive_entry_hardlink)(entry) != nullptr;
  return Header{.path = path != nullptr ? path : "",
                .mode = is_hard_link ? S_IFLNK : LIBARCHIVE(archive_entry_mode)(entry),
                .size = static_cast<std::uint64_t>(LIBARCHIVE(archive_entry_size)(entry))};
}

std::size_t TarReader::read(std::span<char> buffer) {
  const auto count = LIBARCHIVE(archive_read_data)(reader_.get(), buffer.data(), buffer.size());
  must(count < 0 ? ARCHIVE_FATAL : 0);
  return static_cast<std::size_t>(count);
}

}  // namespace sandboxctl::archive
