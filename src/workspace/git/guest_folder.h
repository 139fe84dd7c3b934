#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "client/trees.h"

namespace sandboxctl::workspace {

/// Reads a folder in the sandbox through the tree routes, and follows no link in it.
class GuestFolder {
 public:
  GuestFolder(client::Client& client, std::string path) : client_(&client), path_(std::move(path)) {}

  /// Gives the files and links by path, or only the `chosen` ones. A missing folder has none.
  [[nodiscard]] std::map<std::string, tree::Entry> list(
      const std::vector<std::string>* chosen = nullptr) const;
  /// Gives the content of those of `paths` that are regular files.
  [[nodiscard]] std::map<std::string, std::string> read(const std::vector<std::string>& paths) const;
  /// Copies each regular file among the keys to its value, a path in `folder`. The times are kept.
  void copy(const std::map<std::string, std::string>& files, const std::filesystem::path& folder) const;
  /// Streams the `chosen` paths and their parents to `receiver`.
  void stream(const std::vector<std::string>& chosen, tree::Receiver& receiver) const;

 private:
  client::Client* client_;
  std::string path_;
};

}  // namespace sandboxctl::workspace
