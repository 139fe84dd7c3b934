#pragma once

#include <string>

#include "serve/blocking.h"

namespace sandboxctl::serve {

/// Reads the files of a multipart/form-data body as it arrives. It throws UsageError for a malformed one.
class FormReader {
 public:
  FormReader(BodySource source, std::string_view content_type);

  /// Gives the name of the next part that is called `file`, or nothing at the end.
  Task<std::optional<std::string>> next_file();
  /// Gives the next piece of that part, or an empty one at its end.
  Task<std::string_view> read_body();

 private:
  Task<> read_more();

  BodySource source_;
  std::string delimiter_;
  /// The first delimiter needs no line end before it.
  std::string unread_ = "\r\n";
  std::size_t given_ = 0;
};

}  // namespace sandboxctl::serve
