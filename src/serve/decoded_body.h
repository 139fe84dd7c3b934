#pragma once

#include "gateway/inflate.h"
#include "serve/call.h"

namespace sandboxctl::serve {

/// This is a request's body, with any gzip undone. It throws UsageError if that fails.
class DecodedBody {
 public:
  explicit DecodedBody(Call& call);

  Task<std::string_view> read_body();

 private:
  Call& call_;
  std::unique_ptr<gateway::Inflater> inflater_;
};

}  // namespace sandboxctl::serve
