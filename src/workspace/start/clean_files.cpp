#include "workspace/start/clean_files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sandboxctl/units.h>

#include "base/sha256.h"
#include "base/socket.h"
#include "base/text.h"
#include "workspace/start/content_file.h"
#include "workspace/start/late_scan.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t largest_clean_file = 256 * MiB;

UniqueFd start_blob_reader(const std::filesystem::path& snapshot) {
  auto [ours, theirs] = make_socket_pair();
  start_peer(snapshot_command(snapshot, {"cat-file", "--batch"}), theirs.get(),
             open_file("/dev/null", O_WRONLY).get());
  return std::move(ours);
}

std::optional<std::string> receive_exactly(int socket, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size;) {
    const auto count = TEMP_FAILURE_RETRY(::recv(socket, bytes.data() + at, size - at, 0));
    if (count <= 0) return std::nullopt;
    at += static_cast<std::size_t>(count);
  }
  return bytes;
}

std::string receive_blob_heading(int socket) {
  std::string line;
  for (auto byte = receive_exactly(socket, 1); byte && *byte != "\n"; byte = receive_exactly(socket, 1)) {
    line += *byte;
  }
  return line;
}

std::string with_crlf(std::string_view text) {
  std::string converted;
  for (const char letter : text) {
    if (letter == '\n' && !converted.ends_with('\r')) converted += '\r';
    converted += letter;
  }
  return converted;
}

}  // namespace

CleanFiles::CleanFiles(std::filesystem::path snapshot, std::string_view marks)
    : snapshot_(std::move(snapshot)), index_(snapshot_) {
  const auto mark = index_mark(index_.bytes());
  if (marks.starts_with(mark)) {
    marks_ = marks.substr(mark.size());
    if (const auto dirty = read_late_scan(snapshot_)) mark_all_but(*dirty);
  }
  find_converted();
}

void CleanFiles::mark_all_but(const std::set<std::string>& dirty) {
  marks_.clear();
  for (const auto& entry : index_.entries())
    marks_ += index_.is_ordinary(entry) && !dirty.contains(entry.path) ? '1' : '0';
}

bool CleanFiles::was_clean(const IndexFile::Entry& entry) const {
  const auto position = static_cast<std::size_t>(&entry - index_.entries().data());
  return position < marks_.size() && marks_[position] == '1';
}

void CleanFiles::find_converted() {
  std::string paths;
  for (const auto& entry : index_.entries()) {
    if (was_clean(entry) && entry.mode() != Version::link) paths.append(entry.path).push_back('\0');
  }
  const auto listed = git_in_snapshot(snapshot_,
                                      {"-c", std::string{"core.attributesFile="} + outer_attributes_file,
                                       "check-attr", "--cached", "--all", "--stdin", "-z"},
                                      paths);
  const auto fields = split(listed, '\0');
  for (std::size_t at = 0; at + 2 < fields.size(); at += 3) {
    const auto name = fields[at + 1];
    const auto value = fields[at + 2];
    const bool converts =
        name == "filter" ? value != "lfs" : name == "ident" || name == "working-tree-encoding";
    if (converts && value != "unset") converted_.emplace(fields[at]);
  }
}

// Git ends at a damaged object, so the next call starts another.
std::optional<std::string> CleanFiles::read_blob(const std::string& id) {
  auto reader = reader_ ? std::move(reader_) : start_blob_reader(snapshot_);
  const auto request = id + "\n";
  if (::send(reader.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) return std::nullopt;
  const auto heading = receive_blob_heading(reader.get());
  if (heading == id + " missing") {
    reader_ = std::move(reader);
    return std::nullopt;
  }
  const auto prefix = id + " blob ";
  if (!heading.starts_with(prefix)) return std::nullopt;
  const auto size = parse_integer<std::size_t>(std::string_view{heading}.substr(prefix.size()));
  auto blob = size && *size <= largest_clean_file ? receive_exactly(reader.get(), *size) : std::nullopt;
  if (!blob || receive_exactly(reader.get(), 1) != "\n") return std::nullopt;
  reader_ = std::move(reader);
  return blob;
}

// Of the forms that git may have given the blob, only one has the size that the file had.
std::optional<std::string> CleanFiles::in_work_tree(std::string blob, std::size_t size) const {
  if (const auto large = LfsReference::parse(blob); large && large->size == size) {
    auto content = read_whole_file(snapshot_ / large->path());
    if (blob.size() == size || !content || sha256_hex(*content) != large->id) return std::nullopt;
    return content;
  }
  if (blob.size() < size) blob = with_crlf(blob);
  if (blob.size() != size) return std::nullopt;
  return blob;
}

std::optional<StartContent::File> CleanFiles::find(const std::string& path) {
  const auto* entry = index_.find(path);
  if (entry == nullptr || !was_clean(*entry) || entry->size() > largest_clean_file ||
      converted_.contains(path))
    return std::nullopt;
  auto blob = read_blob(index_.id_of(*entry));
  auto content = blob ? in_work_tree(std::move(*blob), entry->size()) : std::nullopt;
  if (!content) return std::nullopt;
  return StartContent::File{entry->mode(), std::move(*content)};
}

}  // namespace sandboxctl::workspace
