#include "workspace/start/index_file.h"

#include <fcntl.h>

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/start/snapshot_git.h"

// The format is that of gitformat-index(5).
namespace sandboxctl::workspace {
namespace {

namespace index_layout {
constexpr std::size_t header_size = 12;
constexpr std::size_t changed = 0, modified = 8, inode = 20, mode = 24, size = 36, id = 40;
constexpr std::uint32_t is_extended = 0x4000, name_length = 0x0fff;
}  // namespace index_layout

void require_sound_index(bool is_sound) {
  if (!is_sound) fail(ErrorCode::io_error, "its index is damaged", "check it with 'git status'");
}

std::uint32_t big_endian_at(std::string_view bytes, std::size_t at, std::size_t width = 4) {
  require_sound_index(at + width <= bytes.size());
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(at, width)) value = (value << 8U) | static_cast<unsigned char>(byte);
  return value;
}

std::string to_big_endian(std::size_t value, std::size_t width) {
  std::string bytes(width, '\0');
  for (; width > 0; value >>= 8U) bytes[--width] = static_cast<char>(value & 0xffU);
  return bytes;
}

std::size_t read_index_varint(std::string_view bytes, std::size_t& at) {
  std::size_t value = 0;
  while (true) {
    const auto byte = big_endian_at(bytes, at++, 1);
    value += byte & 0x7fU;
    if (byte < 0x80) return value;
    value = (value + 1) << 7U;
  }
}

Time index_time_at(std::string_view fields, std::size_t at) {
  return (Time{big_endian_at(fields, at)} * 1'000'000'000) + big_endian_at(fields, at + 4);
}

Time modification_time(const struct stat& status) {
  return (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec;
}

std::size_t padded_entry_size(std::size_t size) { return (size + 8) / 8 * 8; }

}  // namespace

std::uint32_t IndexFile::Entry::mode() const { return big_endian_at(fields, index_layout::mode); }

std::uint32_t IndexFile::Entry::size() const { return big_endian_at(fields, index_layout::size); }

IndexFile::IndexFile(const std::filesystem::path& snapshot) : id_size_(uses_sha256(snapshot) ? 32 : 20) {
  const auto file = open_regular_at(open_file(snapshot, O_PATH).get(), "index");
  if (!file) return;
  bytes_ = read_from_start(file.get());
  written_ = modification_time(status_of(file.get()));
  const auto version = big_endian_at(bytes_, 4);
  const std::size_t count = big_endian_at(bytes_, 8);
  require_sound_index(bytes_.starts_with("DIRC") && version >= 2 && version <= 4 &&
                      count < bytes_.size() / index_layout::id);
  entries_.reserve(count);
  for (auto at = index_layout::header_size; entries_.size() < count;) at = read_entry(at, version);
}

// Gives where the next one starts.
std::size_t IndexFile::read_entry(std::size_t at, std::uint32_t version) {
  const std::string_view bytes = bytes_;
  const auto flags_at = at + index_layout::id + id_size_;
  auto name_at = flags_at + ((big_endian_at(bytes, flags_at, 2) & index_layout::is_extended) != 0 ? 4 : 2);
  Entry entry{{}, bytes.substr(at, name_at - at)};
  if (version == 4) {
    const auto previous = entries_.empty() ? std::string_view{} : entries_.back().path;
    const auto dropped = read_index_varint(bytes, name_at);
    // A block that git can read by itself starts afresh, and says so by dropping all.
    entry.path = previous.substr(0, previous.size() - std::min(dropped, previous.size()));
  }
  const auto end = bytes.find('\0', name_at);
  require_sound_index(end != std::string_view::npos);
  entry.path += bytes.substr(name_at, end - name_at);
  entries_.push_back(std::move(entry));
  return version == 4 ? end + 1 : at + padded_entry_size(end - at);
}

std::vector<IndexFile::Entry>::const_iterator IndexFile::first_from(std::string_view path) const {
  return std::ranges::partition_point(entries_, [&](const Entry& entry) { return entry.path < path; });
}

const IndexFile::Entry* IndexFile::find(std::string_view path) const {
  const auto found = first_from(path);
  return found != entries_.end() && found->path == path ? &*found : nullptr;
}

bool IndexFile::has_below(const std::string& folder) const {
  const auto found = first_from(folder + "/");
  return found != entries_.end() && found->path.starts_with(folder + "/");
}

std::string IndexFile::id_of(const Entry& entry) const {
  return to_hex(entry.fields.substr(index_layout::id, id_size_));
}

bool IndexFile::is_ordinary(const Entry& entry) const {
  return big_endian_at(entry.fields, index_layout::id + id_size_, 2) <= index_layout::name_length;
}

// A file as new as the index may have been written again within the same tick.
bool IndexFile::vouches_for(const Entry& entry, const struct stat& status) const {
  const auto fields = entry.fields;
  return is_ordinary(entry) && entry.mode() == git_mode(status.st_mode) && entry.size() == status.st_size &&
         big_endian_at(fields, index_layout::inode) == static_cast<std::uint32_t>(status.st_ino) &&
         index_time_at(fields, index_layout::modified) == modification_time(status) &&
         index_time_at(fields, index_layout::changed) == change_time(status) &&
         change_time(status) < written_;
}

std::string IndexFile::subtree(const std::string& folder) const {
  const auto prefix = folder + "/";
  const auto flags_at = index_layout::id + id_size_;
  std::string body;
  std::size_t count = 0;
  for (auto entry = first_from(prefix); entry != entries_.end() && entry->path.starts_with(prefix); ++entry) {
    const auto path = entry->path.substr(prefix.size());
    const auto flags = big_endian_at(entry->fields, flags_at, 2) & ~index_layout::name_length;
    auto stored = std::string{entry->fields} + path;
    stored.replace(flags_at, 2,
                   to_big_endian(flags | std::min<std::size_t>(path.size(), index_layout::name_length), 2));
    stored.resize(padded_entry_size(stored.size()));
    body += stored;
    ++count;
  }
  return "DIRC" + to_big_endian(3, 4) + to_big_endian(count, 4) + body + std::string(id_size_, '\0');
}

Indexes read_indexes(const std::vector<StartRepository>& repositories) {
  Indexes indexes;
  for (const auto& repository : repositories) {
    try {
      indexes.try_emplace(repository.path, repository.snapshot);
    } catch (const FileError&) {
      continue;
    }
  }
  return indexes;
}

}  // namespace sandboxctl::workspace
