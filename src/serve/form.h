#pragma once

#include "gateway/inflate.h"
#include "serve/call.h"

// These classes read the body of an upload as it arrives. They throw UsageError for a malformed one.
namespace sandboxctl::serve {

/// This is a request's body, with any gzip undone.
class DecodedBody {
 public:
  explicit DecodedBody(Call& call);

  Task<std::string_view> read_body();

 private:
  Call& call_;
  std::unique_ptr<gateway::Inflater> inflater_;
};

/// Reads the files of a multipart/form-data body.
class FormReader {
 public:
  FormReader(DecodedBody& body, std::string_view content_type);

  /// Gives the name of the next part that is called `file`, or nothing at the end.
  Task<std::optional<std::string>> next_file();
  /// Gives the next piece of that part, or an empty one at its end.
  Task<std::string_view> read_body();

 private:
  Task<> read_more();

  DecodedBody& body_;
  std::string delimiter_;
  /// The first delimiter needs no line end before it.
  std::string unread_ = "\r\n";
  std::size_t given_ = 0;
};

}  // namespace sandboxctl::serve
