#pragma once

#include <string>
#include <vector>

#include "workspace/start/git_source.h"

namespace sandboxctl::workspace {

/// Holds the ignore rules and attributes that apply to a mounted folder from outside, rewritten relative to
/// it.
struct OuterPatterns {
  /// `prefix` is the mounted subfolder, or empty.
  OuterPatterns(const GitSource& source, const std::string& prefix);

  /// This text is for info/exclude. It has the rules of the user, the repository and the folders above.
  std::string excludes;
  /// These attributes come from the user and the folders above, and rank below a .gitattributes.
  std::string attributes;
  /// This text is for info/attributes, which ranks above a .gitattributes.
  std::string overriding_attributes;
  /// The rules ignore the subfolder itself.
  bool ignore_the_folder = false;
  std::vector<std::string> warnings;
};

}  // namespace sandboxctl::workspace
