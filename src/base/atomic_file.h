#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace sandboxctl {

std::string random_temp_name();

/// An atomic file gets its name only when it is complete. Where the file system allows, it has no name at all
/// until then, so that not even SIGKILL leaves a partial file behind.
class AtomicFile {
 public:
  /// `folder` must outlive this object. `shown_path` appears in errors. The file may pass through
  /// `temp_name`, replacing any file of that name.
  AtomicFile(int folder, std::string name, std::string_view shown_path, mode_t mode,
             std::string temp_name = random_temp_name());
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] int fd() const { return file_.get(); }
  void write(std::string_view bytes) const;
  /// Gives the file its name, replacing any file or link of that name.
  void publish();

 private:
  int folder_;
  std::string name_, temp_name_, shown_name_;
  UniqueFd file_;
  bool is_named_ = false;
};

/// Atomically replaces one of our own files. Only its owner can read the new file.
void replace_file(const std::filesystem::path& path, std::string_view content);
/// Atomically replaces a file, once the new content is on the disk.
void replace_file_durably(const std::filesystem::path& path, std::string_view content, mode_t mode = 0600);

/// Atomically replaces any file or link called `name` with a symbolic link.
void replace_with_link(int folder, const std::string& name, const std::string& target,
                       const std::string& temp_name = random_temp_name());

/// Makes an unnamed temporary file on the file system of `folder`, for data too large for memory.
UniqueFd make_spool(const std::filesystem::path& folder);

}  // namespace sandboxctl
