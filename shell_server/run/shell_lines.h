#pragma once

#include <string>
#include <string_view>

#include "system/process_table.h"

namespace sandboxctl::server {

struct ShellCommand {
  /// This is the session's folder, which holds the script's files and the streams.
  std::string folder;
  std::string_view script;
  Tag tag;
  int state_slot;
  int last_status;
  bool has_input;
};

/// Gives the lines to write to a shell's stdin to run one command, using the functions of shell_driver.bash.
std::string driving_lines(const ShellCommand& command);

bool has_several_lines(std::string_view script);

}  // namespace sandboxctl::server
