#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sandboxctl/files.h>

struct archive;

namespace sandboxctl::archive {

struct Header {
  /// The path is relative.
  std::string path{};
  /// The mode is an `st_mode` value for a regular file, a folder or a link.
  mode_t mode = S_IFREG | 0644;
  std::uint64_t size = 0;
  std::string target{};
  uid_t uid = 0;
  gid_t gid = 0;
  std::time_t modified = std::time(nullptr);
  // Only a reader fills these. A hard link has the mode of a link.
  bool is_hard_link = false;
  long modified_nanoseconds = 0;
  std::map<std::string, std::string> attributes{};
};

/// Writes a tar archive, in GNU's format, which takes any bytes as a name.
class TarWriter {
 public:
  explicit TarWriter(Sink sink);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  void add(const Header& header);
  /// Appends to the content of the entry that was added last.
  void write(std::string_view bytes);
  void finish();

 private:
  void must(std::int64_t status) const;

  Sink sink_;
  std::exception_ptr failure_;
  std::unique_ptr<::archive, int (*)(::archive*)> writer_;
};

}  // namespace sandboxctl::archive
