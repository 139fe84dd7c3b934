#pragma once

#include <span>

#include "tree/walker.h"

namespace sandboxctl::tree {

enum class Contents { included, omitted };

/// Turns a walk into a stream. A failure on the way goes into the stream, for its reader to throw.
class Packer {
 public:
  /// Gives what to send in place of a file's content, if anything.
  using Rewrite = std::function<std::optional<std::string>(const Found&)>;

  Packer(Walker walker, Contents contents, Rewrite rewrite = {});

  /// This gets each file and its path before the file is described and read.
  std::function<void(int file, const std::string& path)> before_read{};

  /// Fills `buffer`, and gives the number of bytes. That is less than its size only at the end of the stream.
  std::size_t read(std::span<char> buffer);
  /// Gives the number of bytes of file content read so far.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::string next_entry();
  std::size_t read_content(std::span<char> buffer);

  Walker walker_;
  Contents contents_;
  Rewrite rewrite_;
  std::string pending_;
  std::size_t pending_sent_ = 0;
  UniqueFd file_;
  std::string path_;
  std::uint64_t file_left_ = 0, bytes_read_ = 0;
  bool file_fell_short_ = false, is_over_ = false;
};

}  // namespace sandboxctl::tree
