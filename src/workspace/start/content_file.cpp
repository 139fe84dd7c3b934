#include "workspace/start/content_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include <sandboxctl/units.h>

#include "base/folder.h"
#include "base/text.h"
#include "tree/entry.h"

// After the first line, each record is a path, a mode, a size and a checksum, each ended by NUL, and then its
// content.
namespace sandboxctl::workspace {
namespace {

constexpr std::string_view content_file_heading = "sandboxctl start content 1\n";

// It needs to find only accidents, and SHA-256 would take longer than the rest of a start.
std::uint64_t quick_checksum(std::string_view bytes, std::uint64_t sum) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof sum) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    sum = (sum ^ word) * 0x9e3779b97f4a7c15U;
    sum ^= sum >> 29U;
  }
  return sum + bytes.size();
}

std::string record_checksum(const std::string& path, const ContentRecord& record) {
  return std::to_string(quick_checksum(record.content, quick_checksum(path, record.mode + 1)));
}

std::string read_range(int file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const auto count = TEMP_FAILURE_RETRY(::pread(file, bytes.data(), size, static_cast<off_t>(offset)));
  bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  return bytes;
}

}  // namespace

std::string index_mark(std::string_view index) { return std::to_string(quick_checksum(index, 1)) + " "; }

ContentWriter::ContentWriter(const std::filesystem::path& state)
    : file_(open_file(state / content_file_name, O_WRONLY | O_CREAT | O_EXCL, 0600)),
      pending_(content_file_heading) {}

void ContentWriter::add(const std::string& path, const ContentRecord& record) {
  for (const auto& field : {path, std::to_string(record.mode), std::to_string(record.content.size()),
                            record_checksum(path, record)}) {
    pending_.append(field).push_back('\0');
  }
  pending_ += record.content;
  if (pending_.size() >= MiB) flush();
}

void ContentWriter::flush() {
  write_all(file_.get(), pending_, "to the state folder");
  pending_.clear();
}

ContentReader::ContentReader(const std::filesystem::path& state)
    : file_(::open((state / content_file_name).c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_ || read_range(file_.get(), 0, content_file_heading.size()) != content_file_heading) return;
  const auto size = static_cast<std::uint64_t>(status_of(file_.get()).st_size);
  for (std::optional<std::uint64_t> offset = content_file_heading.size(); offset;) {
    offset = note_record(*offset, size);
  }
}

// Gives where the next one starts.
std::optional<std::uint64_t> ContentReader::note_record(std::uint64_t offset, std::uint64_t file_size) {
  const auto bytes = read_range(file_.get(), offset, tree::longest_path + 64);
  std::string_view rest = bytes;
  const auto next_field = [&] {
    const auto field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    return field;
  };
  const std::string path{next_field()};
  const auto mode = parse_integer<std::uint32_t>(next_field());
  const auto size = parse_integer<std::uint64_t>(next_field());
  const std::string checksum{next_field()};
  offset += bytes.size() - rest.size();
  if (!mode || !size || *size > file_size - offset) return std::nullopt;
  (*mode == ContentRecord::clean_entries ? repositories_ : files_)[path] = {*mode, offset, *size, checksum};
  return offset + *size;
}

std::optional<ContentRecord> ContentReader::read(const Places& places, const std::string& path) const {
  const auto found = places.find(path);
  if (found == places.end()) return std::nullopt;
  const auto& place = found->second;
  ContentRecord record{place.mode, read_range(file_.get(), place.offset, place.size)};
  if (record_checksum(path, record) != place.checksum) return std::nullopt;
  return record;
}

std::optional<ContentRecord> ContentReader::file(const std::string& path) const { return read(files_, path); }

std::optional<ContentRecord> ContentReader::clean_entries(const std::string& repository) const {
  return read(repositories_, repository);
}

}  // namespace sandboxctl::workspace
