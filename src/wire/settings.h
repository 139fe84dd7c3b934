#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

namespace sandboxctl::wire {

/// These settings apply to every command. The host sends them after the start, so that no value is in the
/// container's configuration or files, from where it would pass into a snapshot.
struct Settings {
  Environment env{};
  std::vector<std::string> init{};
};

std::string encode(const Settings& settings);
Settings decode_settings(std::string_view body);

std::string encode_session_names(const std::vector<std::string>& names);
std::vector<std::string> decode_session_names(std::string_view body);

}  // namespace sandboxctl::wire
