#include "tree/entry.h"

#include <algorithm>

#include "base/names.h"
#include "base/text.h"

namespace sandboxctl::tree {
namespace {

constexpr auto kind_names =
    names<Kind>("file", "folder", "link", "special", "opaque", "removed", "end", "failure");

template <typename Value>
Value require(std::optional<Value> value) {
  if (!value) fail(ErrorCode::protocol_error, "a tree stream has a malformed header");
  return *value;
}

Kind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return Kind::file;
  if (S_ISDIR(mode)) return Kind::folder;
  return S_ISLNK(mode) ? Kind::link : Kind::special;
}

std::string to_text(timespec time) {
  return std::to_string(time.tv_sec) + "." + std::to_string(time.tv_nsec);
}

}  // namespace

bool StreamOrder::operator()(std::string_view one, std::string_view other) const {
  const auto rank = [](char letter) { return letter == '/' ? 0 : static_cast<unsigned char>(letter); };
  return std::ranges::lexicographical_compare(one, other, {}, rank, rank);
}

Entry describe(std::string path, const struct stat& status) {
  return {.kind = kind_of(status.st_mode),
          .path = std::move(path),
          .mode = status.st_mode & 07777U,
          .uid = status.st_uid,
          .gid = status.st_gid,
          .modified = status.st_mtim,
          .size = S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0,
          .stamp = join({std::to_string(status.st_ino), std::to_string(status.st_mode),
                         std::to_string(status.st_size), to_text(status.st_mtim), to_text(status.st_ctim)},
                        " ")};
}

std::string encode(const Entry& entry) {
  using std::to_string;
  return join({std::string{kind_names.of(entry.kind)}, entry.path, entry.target, to_string(entry.mode),
               to_string(entry.uid), to_string(entry.gid), to_string(entry.modified.tv_sec),
               to_string(entry.modified.tv_nsec), to_string(entry.size), entry.stamp, ""},
              {"\0", 1});
}

Entry decode_header(std::string_view header) {
  const auto fields = split(header, '\0');
  return {.kind = require(kind_names.find(fields.at(0))),
          .path = std::string{fields.at(1)},
          .target = std::string{fields.at(2)},
          .mode = require(parse_integer<mode_t>(fields.at(3))) & 07777U,
          .uid = require(parse_integer<uid_t>(fields.at(4))),
          .gid = require(parse_integer<gid_t>(fields.at(5))),
          .modified = {require(parse_integer<time_t>(fields.at(6))),
                       require(parse_integer<std::uint32_t>(fields.at(7))) % 1'000'000'000},
          .size = require(parse_integer<std::uint64_t>(fields.at(8))),
          .stamp = std::string{fields.at(9)}};
}

}  // namespace sandboxctl::tree
