#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "archive/tar.h"

namespace sandboxctl::archive {

/// Gives the next piece of an archive, which is valid until the next call. An empty piece marks the end.
using Input = std::function<std::string_view()>;

Input input_from(Source source);

/// A reader throws invalid_argument for damaged input, with `hint` as the hint.
class Reader {
 public:
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// Reads the current entry's content, as a Source does.
  std::size_t read(std::span<char> buffer);

 protected:
  Reader(Input input, std::string hint);
  ~Reader() = default;

  /// Gives the path as the archive has it.
  std::optional<Header> next();
  void open();
  void must(std::int64_t status) const;
  [[nodiscard]] ::archive* handle() const { return reader_.get(); }

 private:
  Input input_;
  std::string hint_;
  std::exception_ptr failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> reader_;
};

/// Reads a tar archive that is not compressed.
class TarReader : public Reader {
 public:
  TarReader(Input input, std::string hint);

  using Reader::next;
  /// Just after next(), this is where the entry's content starts in the archive.
  [[nodiscard]] std::uint64_t position() const;
};

/// Reads a zip archive from a regular file, since the modes are at its end.
class ZipReader : public Reader {
 public:
  ZipReader(int file, std::string hint);

  using Reader::next;
};

/// Reads gzip, zstd or xz, and passes anything else through.
class Decompressor : public Reader {
 public:
  Decompressor(Input input, std::string hint);
};

}  // namespace sandboxctl::archive
