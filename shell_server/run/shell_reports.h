#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/process_table.h"

namespace sandboxctl::server {

/// Holds a line that shell_driver.bash sends: `started TAG`, `ended TAG STATUS [saved|unsaved]` or `state
/// saved|unsaved`.
struct ShellReport {
  std::optional<Tag> started{}, ended{};
  int status = 0;
  bool saved = false, unsaved = false;
};

/// The agent can write to the same pipe, so whatever is not a report is dropped.
class ShellReportReader {
 public:
  std::vector<ShellReport> feed(std::string_view bytes);

 private:
  std::string partial_;
};

}  // namespace sandboxctl::server
