#include "diff_view.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace sandboxctl::cli {
namespace {

constexpr std::string_view bold = "1", red = "31", green = "32", cyan = "36";

bool is_for_a_person() { return ::isatty(STDOUT_FILENO) != 0; }

std::string painted(std::string_view colour, const std::string& text) {
  static const bool wants_colour = [] {
    const auto* refusal = std::getenv("NO_COLOR");
    return is_for_a_person() && (refusal == nullptr || *refusal == '\0');
  }();
  if (!wants_colour || colour.empty() || text.empty()) return text;
  return "\x1b[" + std::string{colour} + "m" + text + "\x1b[m";
}

std::string shown_path(const Change& change) {
  auto path =
      printable(change.renamed_from.empty() ? change.path : change.renamed_from + " => " + change.path);
  std::ranges::replace_if(path, [](char letter) { return letter == '\n' || letter == '\t'; }, '?');
  return path;
}

std::string_view colour_of(std::string_view hunk_line) {
  if (hunk_line.starts_with('@')) return cyan;
  if (hunk_line.starts_with('+')) return green;
  return hunk_line.starts_with('-') ? red : "";
}

std::string for_terminal(std::string_view patch) {
  enum class Part { header, hunks, binary } part = Part::header;
  std::string shown;
  while (!patch.empty()) {
    auto line = patch.substr(0, patch.find('\n'));
    patch.remove_prefix(std::min(line.size() + 1, patch.size()));
    if (line.starts_with("diff --git ")) part = Part::header;
    if (line.starts_with("@@")) part = Part::hunks;
    if (part == Part::binary) continue;
    if (line == "GIT binary patch") part = Part::binary;
    const bool has_return = line.ends_with('\r');
    line.remove_suffix(has_return ? 1 : 0);
    shown +=
        painted(part == Part::hunks ? colour_of(line) : bold, printable(line) + (has_return ? "^M" : "")) +
        "\n";
  }
  return shown;
}

std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace

std::vector<Flag> selection_flags(Selection& selection) {
  return {{"--all", "", "Include what .gitignore and .sandboxignore name", turn_on(selection.all)},
          {"--max-size", "SIZE", "The most that the changed files may hold (default: 16GiB)",
           [&selection](const std::string& size) { selection.max_size = parse_size(size); }}};
}

void print_patch(const Diff& diff) {
  for (const auto& change : diff.changes) {
    Console::write(Stream::out, is_for_a_person() ? for_terminal(change.patch) : change.patch);
  }
}

void print_stat(const Diff& diff) {
  if (diff.changes.empty()) return;
  constexpr std::uint64_t bar_width = 40;
  std::size_t width = 0;
  std::uint64_t maximum = bar_width;
  for (const auto& change : diff.changes) {
    width = std::max(width, std::min<std::size_t>(shown_path(change).size(), 60));
    maximum = std::max(maximum, change.added_lines + change.removed_lines);
  }
  const auto bar = [&](std::uint64_t lines, char mark) {
    return std::string(((lines * bar_width) + maximum - 1) / maximum, mark);
  };
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  std::uint64_t files = 0;
  for (const auto& change : diff.changes) {
    if (!change.renamed_to.empty()) continue;
    ++files;
    auto line = " " + shown_path(change);
    line.resize(std::max(line.size(), width + 1), ' ');
    const auto lines = change.added_lines + change.removed_lines;
    line += " | " + (change.binary ? "Bin" : std::to_string(lines)) + (lines > 0 ? " " : "");
    Console::print_line(line + painted(green, bar(change.added_lines, '+')) +
                        painted(red, bar(change.removed_lines, '-')) +
                        (change.conflict ? " (conflict)" : ""));
    added += change.added_lines;
    removed += change.removed_lines;
  }
  Console::print_line(" " + counted(files, "file") + " changed, " + counted(added, "insertion") + "(+), " +
                      counted(removed, "deletion") + "(-)");
}

std::vector<std::string> summary_lines(const Diff& diff) {
  std::vector<std::string> lines;
  for (const auto& change : diff.changes) {
    if (!change.renamed_to.empty()) continue;
    std::string line{change.renamed_from.empty() ? to_string(change.kind) : "renamed"};
    line.resize(10, ' ');
    lines.push_back(line + shown_path(change));
  }
  return lines;
}

std::string place_of(const FetchedRef& ref, const std::filesystem::path& folder) {
  const bool holds_it = std::ranges::mismatch(ref.repository, folder).in1 == ref.repository.end();
  return holds_it ? "" : " in " + printable(ref.repository.native());
}

std::string describe_merge(const FetchedRef& branch, const std::filesystem::path& folder) {
  return "merged    " + printable(branch.ref) + " is at " + branch.commit.substr(0, 12) +
         place_of(branch, folder);
}

// The user knows what their own rules ignore, and would not expect what the agent's do.
void print_ignored_by_agent(const Console& console, const Diff& diff) {
  constexpr std::size_t max_named = 50;
  std::string named;
  std::size_t count = 0;
  for (const auto& ignored : diff.ignored) {
    if (ignored.by_agent && ++count <= max_named) named += "\n  " + to_string(ignored);
  }
  if (count > max_named) named += "\n  and " + std::to_string(count - max_named) + " more";
  if (count > 0)
    console.emit(EventLevel::progress,
                 "the agent's own ignore rules leave these out, and --all includes them:" + named);
}

}  // namespace sandboxctl::cli
