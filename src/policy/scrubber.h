#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl::policy {

/// Overwrites each secret with the same number of asterisks, so that lengths stay correct. It finds a secret
/// as plain text, escaped for a URL or for JSON, and inside base64.
class Scrubber {
 public:
  explicit Scrubber(const std::vector<std::string>& secrets);

  [[nodiscard]] std::string scrub(std::string text) const;

  /// Scrubs the next piece of a stream, and holds back only a tail that could be the start of a secret. The
  /// result is valid until the next call, while `piece` is.
  std::string_view feed(std::string_view piece);
  std::string_view finish();
  /// Frees what has been given out, so that a stream which waits holds no more than its tail.
  void release();

 private:
  class Forms;

  std::shared_ptr<const Forms> forms_;
  std::string buffer_;
  std::size_t given_ = 0;
};

}  // namespace sandboxctl::policy
