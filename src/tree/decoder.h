#pragma once

#include <string>
#include <vector>

#include "tree/packer.h"

namespace sandboxctl::tree {

/// Receives a stream's entries. Their paths are relative and normal, and each entry's parent came before it
/// as a folder. Modes, sizes and link targets are unchecked, and may be hostile.
class Receiver {
 public:
  Receiver() = default;
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  virtual ~Receiver() = default;

  virtual void on_entry(const Entry& entry) = 0;
  virtual void on_content(std::string_view /*bytes*/) {}
  /// This is called when the current file's content is complete, and the sender has reported no failure in
  /// it.
  virtual void on_file_end() {}
};

/// Reads and checks a stream. Throws protocol_error, limit_exceeded, or the sender's own failure.
class Decoder {
 public:
  /// `max_bytes` bounds the content of all files together.
  Decoder(Receiver& receiver, Contents contents, std::uint64_t max_bytes = UINT64_MAX);

  void feed(std::string_view bytes);
  /// Throws unless the stream was complete.
  void finish() const;

 private:
  struct OpenFolder {
    std::string path, last_name;
  };

  void take(const Entry& entry);
  void check_place(const Entry& entry);

  Receiver& receiver_;
  Contents contents_;
  std::uint64_t max_bytes_, bytes_ = 0, content_left_ = 0;
  std::string header_;
  std::size_t fields_ = 0, entries_ = 0;
  std::vector<OpenFolder> folders_;
  bool is_in_file_ = false, has_ended_ = false;
};

}  // namespace sandboxctl::tree
