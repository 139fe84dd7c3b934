#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

// A tree stream carries a file or a folder between host and server. It is not tar, because the server has no
// libarchive, and because it must also carry an overlay's deletions and a failure part of the way through.
//
// Entries come parents first and sorted by name, the first with the empty path. Each is a header, and for a
// file its content. A header is `header_fields` texts, each ended by NUL.
namespace sandboxctl::tree {

enum class Kind {
  file,
  folder,
  link,
  special,        ///< The entry is a device, pipe or socket.
  opaque_folder,  ///< In an overlay's layer, this folder hides the lower folder of the same name.
  removed,        ///< In an overlay's layer, this marks a deletion.
  end,            ///< This is the last entry of a complete stream.
  failure,        ///< This is the last entry of a broken stream. `target` is an encoded Error.
};

struct Entry {
  Kind kind = Kind::file;
  std::string path{};
  std::string target{};
  mode_t mode = 0;
  uid_t uid = 0;
  gid_t gid = 0;
  timespec modified{};
  std::uint64_t size = 0;
  /// The stamp changes whenever the file is written, moved or given another mode.
  std::string stamp{};

  [[nodiscard]] bool is_folder() const { return kind == Kind::folder || kind == Kind::opaque_folder; }
  /// A leaf is a file or a link, which is what a patch can hold.
  [[nodiscard]] bool is_leaf() const { return kind == Kind::file || kind == Kind::link; }
};

inline constexpr std::size_t header_fields = 10;
inline constexpr std::size_t longest_header = 32768;
inline constexpr std::size_t longest_path = 4095;
inline constexpr std::size_t deepest = 256;
inline constexpr std::size_t max_entries = 5'000'000;

/// Orders paths as a stream does, where a folder's content comes before the folder's next neighbour.
struct StreamOrder {
  bool operator()(std::string_view one, std::string_view other) const;
};

Entry describe(std::string path, const struct stat& status);

std::string encode(const Entry& entry);
/// Throws protocol_error.
Entry decode_header(std::string_view header);

}  // namespace sandboxctl::tree
