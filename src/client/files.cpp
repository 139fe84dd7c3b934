#include "client/files.h"

#include "base/text.h"
#include "wire/url.h"

namespace sandboxctl::client {
namespace {

std::string target(std::string_view route, const std::string& path, const FileOptions& options,
                   wire::Query more = {}) {
  more.insert({{"path", path}, {"user", options.user}});
  if (options.trust_links) more["trust_links"] = "true";
  return wire::make_target(route, more);
}

}  // namespace

Source source_of(std::string_view content) {
  return [content](std::span<char> buffer) mutable {
    const auto count = content.copy(buffer.data(), buffer.size());
    content.remove_prefix(count);
    return count;
  };
}

void read_file(Client& client, const std::string& path, const Sink& sink, const FileOptions& options) {
  client.call({.target = target("/v1/files", path, options), .sink = sink});
}

void write_file(Client& client, const std::string& path, const Source& source, const FileOptions& options) {
  const auto mode = options.mode ? std::to_string(*options.mode) : "";
  client.call({.method = "PUT",
               .target = target("/v1/files", path, options, {{"mode", mode}}),
               .content_type = "application/octet-stream",
               .source = source});
}

FileInfo stat_file(Client& client, const std::string& path, const FileOptions& options) {
  return wire::decode_file(client.call({.target = target("/v1/files/stat", path, options)}).body);
}

// Each entry has a line to itself, and is decoded alone: the whole would pass the limits on JSON.
std::vector<FileInfo> list_files(Client& client, const std::string& path, const FileOptions& options) {
  const auto listing = client.call({.target = target("/v1/files/list", path, options)}).body;
  std::vector<FileInfo> files;
  for (auto line : split(trim(listing), '\n')) {
    if (line.ends_with(',')) line.remove_suffix(1);
    if (line.starts_with('{') && line.ends_with('}')) files.push_back(wire::decode_file(line));
  }
  return files;
}

void remove_file(Client& client, const std::string& path, const FileOptions& options) {
  client.call(
      {.method = "DELETE",
       .target = target("/v1/files", path, options, {{"recursive", options.recursive ? "true" : ""}})},
      std::chrono::minutes{10});
}

}  // namespace sandboxctl::client
