#include "envd/entries.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/utc.h"
#include "wire/json.h"

namespace sandboxctl::server::envd {
namespace {

constexpr std::string_view attribute_prefix = "user.e2b.";

Metadata metadata_of(const std::string& path) {
  static std::string names(XATTR_LIST_MAX, '\0');
  static std::string value(XATTR_SIZE_MAX, '\0');
  const auto filled = [](const std::string& room, ssize_t size) {
    return std::string_view{room}.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  };
  Metadata metadata;
  for (const auto name : split(filled(names, ::listxattr(path.c_str(), names.data(), names.size())), '\0')) {
    if (!name.starts_with(attribute_prefix)) continue;
    const auto size = ::getxattr(path.c_str(), std::string{name}.c_str(), value.data(), value.size());
    metadata.emplace(name.substr(attribute_prefix.size()), filled(value, size));
  }
  return metadata;
}

// The first line with an id gives its name.
std::string name_of_id(const std::string& table, unsigned id) {
  auto number = std::to_string(id);
  for (const auto line : split(table, '\n')) {
    if (const auto fields = split(line, ':'); fields.size() > 2 && fields[2] == number)
      return std::string{fields[0]};
  }
  return number;
}

std::string permissions_of(mode_t mode) {
  std::string text = S_ISDIR(mode) ? "drwxrwxrwx" : "-rwxrwxrwx";
  if (S_ISLNK(mode)) text.front() = 'L';
  for (unsigned bit = 0; bit < 9; ++bit) {
    if ((mode >> bit & 1U) == 0) text[9 - bit] = '-';
  }
  return text;
}

const char* type_name_of(mode_t mode) {
  if (S_ISDIR(mode)) return "FILE_TYPE_DIRECTORY";
  return S_ISLNK(mode) ? "FILE_TYPE_SYMLINK" : "FILE_TYPE_FILE";
}

}  // namespace

void set_metadata(int file, const Metadata& metadata) {
  const std::string prefix{attribute_prefix};
  for (const auto& old : metadata_of(path_of(file))) ::fremovexattr(file, (prefix + old.first).c_str());
  for (const auto& [name, value] : metadata)
    check(::fsetxattr(file, (prefix + name).c_str(), value.data(), value.size(), 0),
          "store the file's metadata");
}

wire::Json describe_entry(const std::string& path) {
  // Only a worker calls this, and each is a process of its own.
  static const auto users = read_whole_file("/etc/passwd").value_or("");
  static const auto groups = read_whole_file("/etc/group").value_or("");
  constexpr std::int64_t last_second_of_9999 = 253'402'300'799;
  struct stat own{};
  check(::lstat(path.c_str(), &own), "stat " + in_quotes(path));
  struct stat followed{};
  if (!S_ISLNK(own.st_mode) || ::stat(path.c_str(), &followed) < 0) followed = own;
  const std::filesystem::path file{path};
  const auto seconds = std::clamp<std::int64_t>(own.st_mtim.tv_sec, 0, last_second_of_9999);
  wire::Json entry{{"name", file.filename()},
                   {"type", type_name_of(followed.st_mode)},
                   {"path", path},
                   {"size", own.st_size},
                   {"mode", followed.st_mode & 0777U},
                   {"permissions", permissions_of(own.st_mode)},
                   {"owner", name_of_id(users, own.st_uid)},
                   {"group", name_of_id(groups, own.st_gid)},
                   {"modifiedTime", format_utc((seconds * 1000) + (own.st_mtim.tv_nsec / 1'000'000))},
                   {"metadata", metadata_of(path)}};
  if (!S_ISLNK(own.st_mode)) return entry;
  std::error_code is_broken;
  const auto target = canonical(file, is_broken);
  entry["symlinkTarget"] = is_broken ? file.parent_path() / read_symlink(file, is_broken) : target;
  return entry;
}

}  // namespace sandboxctl::server::envd
