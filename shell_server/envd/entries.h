#pragma once

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <string>

namespace sandboxctl::server::envd {

using Metadata = std::map<std::string, std::string>;

/// Replaces the metadata of an open file, which are its extended attributes below `user.e2b.`.
void set_metadata(int file, const Metadata& metadata);

/// Gives envd's EntryInfo. A link has the type and the mode of what it leads to. Throws FileError.
nlohmann::json describe_entry(const std::string& path);

}  // namespace sandboxctl::server::envd
