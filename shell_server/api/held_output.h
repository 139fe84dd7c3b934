#pragma once

#include <string_view>

#include <sandboxctl/units.h>

#include "wire/output_buffer.h"

namespace sandboxctl::server {

/// Limits the total output that the server holds at once.
struct OutputBudget {
  std::size_t left = 40 * MiB;
};

/// Holds output for a client. When the budget runs out, the buffer stops growing and drops more from its
/// middle.
class HeldOutput {
 public:
  HeldOutput(OutputBudget& budget, wire::OutputBuffer empty) : budget_(budget), buffer_(std::move(empty)) {}
  HeldOutput(const HeldOutput&) = delete;
  HeldOutput& operator=(const HeldOutput&) = delete;
  ~HeldOutput();

  void append(std::string_view bytes);
  [[nodiscard]] const wire::OutputBuffer& buffer() const { return buffer_; }

 private:
  OutputBudget& budget_;
  wire::OutputBuffer buffer_;
  std::size_t charged_ = 0;
};

}  // namespace sandboxctl::server
