#pragma once

#include <string>
#include <string_view>

namespace sandboxctl::backend::local {

/// Gives the 64 digits of `sha256:DIGITS`, or nothing for any other text.
std::string_view digits_of(std::string_view digest);

struct Reference {
  /// This is in the form that `docker login` takes.
  std::string registry{};
  std::string repository{};
  /// Exactly one of these is set.
  std::string tag{}, digest{};

  /// Gives the short form that Docker shows, which is the same for all spellings of one reference.
  [[nodiscard]] std::string text() const;
};

/// Throws UsageError.
Reference parse_reference(const std::string& text);

}  // namespace sandboxctl::backend::local
