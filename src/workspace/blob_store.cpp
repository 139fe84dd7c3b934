#include "workspace/blob_store.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/capture.h"
#include "workspace/patch.h"

namespace sandboxctl::workspace {

BlobStore::BlobStore(std::filesystem::path file) : path_(std::move(file)) {
  if (!std::filesystem::exists(path_)) return;
  stored_ = map_file(open_file(path_, O_RDONLY).get());
  for (auto rest = stored_.bytes; !rest.empty(); whole_size_ = stored_.bytes.size() - rest.size()) {
    const auto end = rest.substr(0, 100).find('\n');
    const auto words = split(rest.substr(0, end == std::string_view::npos ? 0 : end), ' ');
    const auto size = words.size() == 2 ? parse_integer<std::size_t>(words[1]) : std::nullopt;
    if (!size || *size > rest.size() - end - 1) break;
    blobs_.emplace(words[0], rest.substr(end + 1, *size));
    rest.remove_prefix(end + 1 + *size);
  }
}

// A power cut can leave zeros in a blob, and those must never be taken for a file.
std::optional<Content> BlobStore::find(const std::string& id) const {
  const auto found = blobs_.find(id);
  if (found == blobs_.end() || blob_id(found->second) != id) return std::nullopt;
  return Content{found->second, stored_.owner};
}

// Gives false if the store has the blob already.
bool BlobStore::begin_blob(const std::string& id, std::uint64_t size) {
  if (blobs_.contains(id) || !added_.insert(id).second) return false;
  if (!writer_) {
    writer_ = open_file(path_, O_WRONLY | O_CREAT, 0600);
    check(::ftruncate(writer_.get(), static_cast<off_t>(whole_size_)), "write " + path_.string());
    ::lseek(writer_.get(), 0, SEEK_END);
  }
  write_all(writer_.get(), id + " " + std::to_string(size) + "\n", path_.native());
  return true;
}

void BlobStore::add(const std::string& id, std::string_view bytes) {
  if (begin_blob(id, bytes.size())) write_sparse(writer_.get(), bytes, path_.native());
}

void BlobStore::add_host_file(const HostTree& host, const Edit& edit) {
  const auto file = open_regular_at(host.folder(parent_path(edit.path)).get(), last_name(edit.path));
  if (!file) {
    add(edit.host.id, host.content(edit.path));
    return;
  }
  auto left = static_cast<std::uint64_t>(status_of(file.get()).st_size);
  if (!begin_blob(edit.host.id, left)) return;
  for (std::vector<char> buffer(std::min(left, MiB)); left > 0;) {
    const auto count = std::min<std::uint64_t>(read_or_fail(file.get(), buffer), left);
    if (count == 0) {
      fail(ErrorCode::conflict,
           in_quotes(printable(edit.path)) + " changed as it was read; nothing was written", "try again");
    }
    write_sparse(writer_.get(), {buffer.data(), count}, path_.native());
    left -= count;
  }
}

void BlobStore::sync() const {
  if (writer_) check(::fsync(writer_.get()), "write " + path_.string());
}

}  // namespace sandboxctl::workspace
