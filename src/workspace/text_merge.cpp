#include "workspace/text_merge.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "workspace/patch.h"

namespace sandboxctl::workspace {
namespace {

// It replaces the bytes of the base from `start` up to `end`.
struct Replacement {
  std::size_t start = 0, end = 0;
  std::string_view text;
};

// The last offset is the text's end.
std::vector<std::size_t> line_offsets(std::string_view text) {
  std::vector<std::size_t> offsets{0};
  while (offsets.back() < text.size())
    offsets.push_back(std::min(text.find('\n', offsets.back()), text.size() - 1) + 1);
  return offsets;
}

void add_replacements(std::vector<Replacement>& all, std::string_view base, std::string_view edited) {
  const auto before = line_offsets(base);
  const auto after = line_offsets(edited);
  for (const auto& hunk : hunks_between(base, edited)) {
    const auto start = after.at(hunk.new_start);
    all.push_back({before.at(hunk.old_start), before.at(hunk.old_start + hunk.old_count),
                   edited.substr(start, after.at(hunk.new_start + hunk.new_count) - start)});
  }
}

// One side may have seen the other's new lines and gone on from them, since an overlay shows the host's
// edits.
bool extends(const Replacement& longer, const Replacement& shorter) {
  if (longer.text == shorter.text) return true;
  return longer.start == longer.end && shorter.text.ends_with('\n') && longer.text.starts_with(shorter.text);
}

std::optional<std::string> with_replacements(std::string_view base, const std::vector<Replacement>& sorted) {
  std::string text;
  bool joins_lines = false;
  const auto append = [&](std::string_view lines) {
    joins_lines |= !lines.empty() && !text.empty() && !text.ends_with('\n');
    text += lines;
  };
  std::size_t done = 0;
  for (const auto& replacement : sorted) {
    if (replacement.start < done) return std::nullopt;
    append(base.substr(done, replacement.start - done));
    append(replacement.text);
    done = replacement.end;
  }
  append(base.substr(done));
  return joins_lines ? std::nullopt : std::optional{std::move(text)};
}

// Two hunks that touch may be one change that the sides' diffs have cut differently. Both would then add it.
bool repeats_neighbour(const Replacement& first, const Replacement& second) {
  return first.end == second.start && !first.text.empty() && !second.text.empty() &&
         (first.text.ends_with(second.text) || second.text.starts_with(first.text));
}

}  // namespace

std::optional<MergedText> merge_texts(std::string_view base, std::string_view ours, std::string_view theirs) {
  for (const auto text : {base, ours, theirs}) {
    if (text.size() > largest_merged_file || text.find('\0') != std::string_view::npos) return std::nullopt;
  }
  std::vector<Replacement> all;
  add_replacements(all, base, ours);
  add_replacements(all, base, theirs);
  std::ranges::sort(all, {}, [](auto& one) { return std::tuple{one.start, one.end, one.text.size()}; });

  std::vector<Replacement> either, both;
  for (const auto& next : all) {
    if (either.empty() || either.back().start != next.start || either.back().end != next.end) {
      if (!either.empty() && repeats_neighbour(either.back(), next)) return std::nullopt;
      either.push_back(next);
    } else if (extends(next, either.back())) {
      both.push_back(std::exchange(either.back(), next));
    } else {
      return std::nullopt;
    }
  }
  auto merged = with_replacements(base, either);
  auto common = with_replacements(base, both);
  if (!merged || !common) return std::nullopt;
  return MergedText{std::move(*merged), std::move(*common)};
}

}  // namespace sandboxctl::workspace
