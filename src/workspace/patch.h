#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/host_tree.h"

// This module produces git's blob ids and patches. It is the only one that uses libgit2.
namespace sandboxctl::workspace {

std::string blob_id(std::string_view content);
std::string blob_id_of_file(int file);

/// A hunk is a range of old lines and the range of new lines that replaces it. Lines count from zero.
struct Hunk {
  std::size_t old_start = 0, old_count = 0, new_start = 0, new_count = 0;
};

std::vector<Hunk> hunks_between(std::string_view before, std::string_view after);

/// Gives the patch that renames a file, and changes nothing else.
std::string rename_patch(const std::string& from, const std::string& to);

struct Side {
  Version version{};
  std::string_view content{};
};

/// Fills in the fields of `change` that `detail` asks for. `change.path` must be set.
void add_detail(Change& change, const Side& before, const Side& after, Detail detail);

}  // namespace sandboxctl::workspace
