#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl::gateway {

/// Overwrites secrets with as many stars, so that lengths stay true. It knows each as it is, escaped for a
/// URL or for JSON, and inside base64.
class Scrubber {
 public:
  explicit Scrubber(const std::vector<std::string>& secrets);

  [[nodiscard]] std::string scrub(std::string text) const;

  /// For a stream. It holds back only an end that could be the start of a secret. The result is valid until
  /// the next call.
  std::string_view feed(std::string_view piece);
  std::string_view finish();

 private:
  [[nodiscard]] std::size_t doubtful_end() const;

  /// The longest first.
  std::vector<std::string> forms_;
  std::string buffer_;
  std::size_t given_ = 0;
};

}  // namespace sandboxctl::gateway
