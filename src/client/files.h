#pragma once

#include <string>
#include <vector>

#include <sandboxctl/files.h>

#include "client/client.h"

// These functions implement the file calls of Sandbox.
namespace sandboxctl::client {

/// `content` must outlive the result.
Source source_of(std::string_view content);

void read_file(Client& client, const std::string& path, const Sink& sink, const FileOptions& options);
void write_file(Client& client, const std::string& path, const Source& source, const FileOptions& options);
FileInfo stat_file(Client& client, const std::string& path, const FileOptions& options);
std::vector<FileInfo> list_files(Client& client, const std::string& path, const FileOptions& options);
void remove_file(Client& client, const std::string& path, const FileOptions& options);

}  // namespace sandboxctl::client
