#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sandboxctl/units.h>

namespace sandboxctl::workspace {

inline constexpr std::uint64_t largest_merged_file = 16 * MiB;

struct MergedText {
  /// This is the base with the edits of both sides.
  std::string merged{};
  /// This is the base with only the edits that both sides made.
  std::string common{};
};

/// Merges two edits of a text line by line. Gives nothing if they overlap, or if a text is binary. It is not
/// git's merge, for which edits of neighbouring lines are a conflict too.
std::optional<MergedText> merge_texts(std::string_view base, std::string_view ours, std::string_view theirs);

}  // namespace sandboxctl::workspace
