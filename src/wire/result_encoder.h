#pragma once

#include <deque>
#include <string>

#include <sandboxctl/result.h>

#include "wire/output_buffer.h"

namespace sandboxctl::wire {

enum class ResultStyle { native, microbots };

/// Writes a result's JSON a piece at a time. Escaping can make output six times larger, and the server could
/// not hold all of that. The buffers must outlive the encoder.
class ResultEncoder {
 public:
  ResultEncoder(Result exit_status, const OutputBuffer& out, const OutputBuffer& err, ResultStyle style);

  /// Gives an empty string at the end.
  std::string next();

 private:
  struct Part {
    std::string literal{};
    const OutputBuffer* bytes = nullptr;
    std::size_t from = 0, to = 0;
    bool as_base64 = false;
  };

  void add_member(const std::string& key, const OutputBuffer& bytes, bool as_base64);

  ResultStyle style_;
  std::deque<Part> parts_;
};

}  // namespace sandboxctl::wire
