#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

// A start keeps in this file the content that git does not have. The file is never synced, so each record has
// a checksum, and a damaged or truncated record counts as missing.
namespace sandboxctl::workspace {

inline constexpr auto content_file_name = "start-content";

struct ContentRecord {
  /// This is a Version::mode, or `clean_entries` for a record about the repository at its path.
  std::uint32_t mode = 0;
  std::string content;

  /// The content is index_mark(), then a '1' for each entry of the index whose file was clean, else a '0'.
  static constexpr std::uint32_t clean_entries = 0;
};

/// Gives a fingerprint of an index, which reveals later damage to it.
std::string index_mark(std::string_view index);

class ContentWriter {
 public:
  explicit ContentWriter(const std::filesystem::path& state);

  void add(const std::string& path, const ContentRecord& record);
  void flush();

 private:
  UniqueFd file_;
  std::string pending_;
};

class ContentReader {
 public:
  /// A missing file, or a file of another format, counts as empty.
  explicit ContentReader(const std::filesystem::path& state);

  [[nodiscard]] std::optional<ContentRecord> file(const std::string& path) const;
  [[nodiscard]] std::optional<ContentRecord> clean_entries(const std::string& repository) const;

 private:
  struct Place {
    std::uint32_t mode;
    std::uint64_t offset, size;
    std::string checksum;
  };
  using Places = std::map<std::string, Place>;

  std::optional<std::uint64_t> note_record(std::uint64_t offset, std::uint64_t file_size);
  [[nodiscard]] std::optional<ContentRecord> read(const Places& places, const std::string& path) const;

  UniqueFd file_;
  Places files_, repositories_;
};

}  // namespace sandboxctl::workspace
