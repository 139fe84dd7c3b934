#pragma once

#include <vector>

#include "verb.h"

// These functions select changes and show them.
namespace sandboxctl::cli {

std::vector<Flag> selection_flags(Selection& selection);

/// On a terminal the patch is coloured, and its control characters are made harmless. Anywhere else it is
/// exact, for `git apply`.
void print_patch(const Diff& diff);
void print_stat(const Diff& diff);
/// Gives one line for each change, such as `modified  src/main.c`.
std::vector<std::string> summary_lines(const Diff& diff);
/// Names the ref's repository, as in ` in /project/lib`. The text is empty for the repository that holds
/// `folder`.
std::string place_of(const FetchedRef& ref, const std::filesystem::path& folder);
/// Says where a merge has put a branch.
std::string describe_merge(const FetchedRef& branch, const std::filesystem::path& folder);
void print_ignored_by_agent(const Console& console, const Diff& diff);

}  // namespace sandboxctl::cli
