#include "archive/tar.h"

#include <sandboxctl/error.h>

#include "archive/libarchive.h"

namespace sandboxctl::archive {

TarWriter::TarWriter(Sink sink)
    : sink_(std::move(sink)), writer_(LIBARCHIVE(archive_write_new)(), LIBARCHIVE(archive_write_free)) {
  const auto pass_on = [](::archive*, void* self, const void* bytes,
                          std::size_t size) noexcept -> la_ssize_t {
    auto& writer = *static_cast<TarWriter*>(self);
    try {
      writer.sink_({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer.failure_ = std::current_exception();
      return -1;
    }
  };
  must(LIBARCHIVE(archive_write_set_format_gnutar)(writer_.get()));
  // Podman stops reading at the end marker, and then fails now and then on the padding after it.
  must(LIBARCHIVE(archive_write_set_bytes_in_last_block)(writer_.get(), 1));
  must(LIBARCHIVE(archive_write_open)(writer_.get(), this, nullptr, pass_on, nullptr));
}

// Or freeing it would pad an unfinished entry to its full size.
TarWriter::~TarWriter() { LIBARCHIVE(archive_write_fail)(writer_.get()); }

void TarWriter::must(std::int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0) return;
  const auto* reason = LIBARCHIVE(archive_error_string)(writer_.get());
  fail(ErrorCode::internal,
       std::string{"cannot write an archive: "} + (reason != nullptr ? reason : "unknown"));
}

void TarWriter::add(const Header& header) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry{LIBARCHIVE(archive_entry_new)(),
                                                                            LIBARCHIVE(archive_entry_free)};
  LIBARCHIVE(archive_entry_set_pathname)(entry.get(), header.path.c_str());
  LIBARCHIVE(archive_entry_set_mode)(entry.get(), header.mode);
  LIBARCHIVE(archive_entry_set_size)(entry.get(), static_cast<la_int64_t>(header.size));
  if (S_ISLNK(header.mode)) LIBARCHIVE(archive_entry_set_symlink)(entry.get(), header.target.c_str());
  LIBARCHIVE(archive_entry_set_uid)(entry.get(), header.uid);
  LIBARCHIVE(archive_entry_set_gid)(entry.get(), header.gid);
  LIBARCHIVE(archive_entry_set_mtime)(entry.get(), header.modified, 0);
  must(LIBARCHIVE(archive_write_header)(writer_.get(), entry.get()));
}

void TarWriter::write(std::string_view bytes) {
  must(LIBARCHIVE(archive_write_data)(writer_.get(), bytes.data(), bytes.size()));
}

void TarWriter::finish() { must(LIBARCHIVE(archive_write_close)(writer_.get())); }

}  // namespace sandboxctl::archive
