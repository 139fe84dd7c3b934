#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <sandboxctl/files.h>

// A layer is a folder in the form that overlayfs takes, with its metadata in `user.` attributes.
namespace sandboxctl::layer {

inline constexpr auto opaque_attribute = "user.overlay.opaque";

enum class Kind {
  file,
  folder,
  link,
  hard_link,
  fifo,
  whiteout,  ///< The lower layers' file or folder at this path is deleted.
  opaque,    ///< What the lower layers have in the folder at this path is deleted.
};

struct Entry {
  Kind kind = Kind::file;
  /// The path is relative, with no `.` or `..`. So is the target of a hard link.
  std::string path{};
  mode_t permissions = 0644;
  uid_t uid = 0;
  gid_t gid = 0;
  std::int64_t modified_seconds = 0, modified_nanoseconds = 0;
  std::uint64_t size = 0;
  std::string target{};
  std::map<std::string, std::string> attributes{};
};

/// Takes an entry. For a file it reads `content` to its end, which comes after Entry::size bytes.
using Receiver = std::function<void(const Entry& entry, const Source& content)>;

/// Gives a receiver that encodes each entry for decode_entries.
Receiver encode_entries(Sink sink);
/// Marks the end, so that a stream that was cut is never taken for a whole one.
void encode_end(const Sink& sink);
void decode_entries(const Source& stream, const Receiver& receiver);

}  // namespace sandboxctl::layer
