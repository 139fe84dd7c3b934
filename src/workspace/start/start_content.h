#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "workspace/tracked.h"

namespace sandboxctl::workspace {

/// Gives the user's files as they were in the work tree at the start. It reads only the state folder, and not
/// before the first call.
class StartContent {
 public:
  struct File {
    /// This is a Version::mode.
    std::uint32_t mode;
    /// The content of a link is its target.
    std::string content;
  };

  explicit StartContent(const Tracked& tracked);
  StartContent(StartContent&& other) noexcept;
  ~StartContent();

  /// Gives nothing if the content is not known for certain, or the path held no file. The path of a single
  /// mounted file is its name.
  std::optional<File> find(const std::string& path);

 private:
  struct Sources;

  Tracked tracked_;
  std::unique_ptr<Sources> sources_;
};

}  // namespace sandboxctl::workspace
