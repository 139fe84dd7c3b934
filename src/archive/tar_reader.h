#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "archive/tar.h"

namespace sandboxctl::archive {

/// Reads a tar archive that is not compressed. A damaged one throws invalid_argument.
class TarReader {
 public:
  /// Gives the next piece of the archive, which is valid until the next call. An empty piece marks the end.
  using Input = std::function<std::string_view()>;

  explicit TarReader(Input input);
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;
  ~TarReader() = default;

  /// Gives the path, the mode and the size as the archive has them. A hard link is given as a link.
  std::optional<Header> next();
  /// Reads the current entry's content, as a Source does.
  std::size_t read(std::span<char> buffer);

 private:
  void must(std::int64_t status) const;

  Input input_;
  std::exception_ptr failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> reader_;
};

}  // namespace sandboxctl::archive
