#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/host_tree.h"

// The workspace's files in the state folder are rows of three texts, each ended by NUL. They are not JSON,
// because paths are bytes. The first row gives the format.
namespace sandboxctl::workspace {

struct Row {
  std::string kind{}, path{}, value{};
};

class RowWriter {
 public:
  explicit RowWriter(int format) { put("format", "", std::to_string(format)); }

  void put(std::string_view kind, std::string_view path, std::string_view value = {});
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Throws `unsupported` if the file is damaged, or its format is newer than `newest_format`.
std::vector<Row> read_rows(const std::filesystem::path& file, int newest_format);

std::string to_text(const Version& version);
Version to_version(std::string_view text);

/// Waits until a file and its name are on the disk.
void sync_file_and_folder(const std::filesystem::path& file);

}  // namespace sandboxctl::workspace
