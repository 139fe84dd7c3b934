#include "workspace/capture.h"

#include <sys/mman.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"

namespace sandboxctl::workspace {
namespace {

// Puts files' content and links' targets one after another in a spool.
class Spooler final : public tree::Receiver {
 public:
  explicit Spooler(const std::filesystem::path& folder)
      : spool_(make_spool(folder)), what_("the changes to the state folder " + folder.string()) {}

  void on_entry(const tree::Entry& entry) override {
    if (entry.kind == tree::Kind::file)
      pieces_[entry.path] = {git_mode(S_IFREG | entry.mode), size_, entry.size, entry.stamp};
    if (entry.kind != tree::Kind::link) return;
    pieces_[entry.path] = {Version::link, size_, entry.target.size(), entry.stamp};
    on_content(entry.target);
  }

  void on_content(std::string_view bytes) override {
    write_sparse(spool_.get(), bytes, what_);
    size_ += bytes.size();
  }

  [[nodiscard]] std::map<std::string, CapturedFile> files() const {
    const auto all = map_file(spool_.get());
    std::map<std::string, CapturedFile> files;
    for (const auto& [path, piece] : pieces_)
      files[path] = {piece.mode, {all.bytes.substr(piece.offset, piece.size), all.owner}, piece.stamp};
    return files;
  }

 private:
  struct Piece {
    std::uint32_t mode;
    std::uint64_t offset, size;
    std::string stamp;
  };

  UniqueFd spool_;
  std::string what_;
  std::uint64_t size_ = 0;
  std::map<std::string, Piece> pieces_;
};

}  // namespace

std::map<std::string, CapturedFile> capture(client::Client& client, const Tracked& tracked,
                                            const std::vector<std::string>& paths, std::uint64_t max_bytes) {
  if (paths.empty()) return {};
  Spooler spooler{tracked.state};
  client::read_tree(
      client, {.path = tracked.guest_tree, .follow_link = true, .selection = &paths, .max_bytes = max_bytes},
      spooler);
  return spooler.files();
}

Content map_file(int file) {
  const auto size = static_cast<std::size_t>(status_of(file).st_size);
  if (size == 0) return {""};
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) fail_errno("read a file of the state folder");
  return {{static_cast<const char*>(start), size}, {start, [size](void* mapped) { ::munmap(mapped, size); }}};
}

}  // namespace sandboxctl::workspace
