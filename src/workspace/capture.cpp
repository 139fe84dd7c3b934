#include "workspace/capture.h"

#include <sys/mman.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "workspace/shared_layer.h"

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

// Passes a stream on, and crosses off the paths that it has had.
class Checklist final : public tree::Receiver {
 public:
  Checklist(tree::Receiver& receiver, const std::vector<std::string>& paths)
      : left(paths.begin(), paths.end()), receiver_(receiver) {}

  void on_entry(const tree::Entry& entry) override {
    if (entry.is_leaf()) left.erase(entry.path);
    bytes += entry.size;
    auto passed = entry;
    if (drops_stamps) passed.stamp.clear();
    receiver_.on_entry(passed);
  }
  void on_content(std::string_view content) override { receiver_.on_content(content); }
  void on_file_end() override { receiver_.on_file_end(); }

  std::set<std::string> left;
  std::uint64_t bytes = 0;
  bool drops_stamps = false;

 private:
  tree::Receiver& receiver_;
};

}  // namespace

void read_files(client::Client& client, const Tracked& tracked, const std::vector<std::string>& paths,
                std::uint64_t max_bytes, tree::Receiver& receiver) {
  if (paths.empty()) return;
  client::TreeQuery query{
      .path = tracked.guest_tree, .follow_link = true, .selection = &paths, .max_bytes = max_bytes};
  if (!tracked.is_overlay() || shared_lowers(tracked.state).empty())
    return client::read_tree(client, query, receiver);
  Checklist checklist{receiver, paths};
  client::read_tree(client, query, checklist);
  const std::vector<std::string> shared{checklist.left.begin(), checklist.left.end()};
  checklist.drops_stamps = true;
  query.path = tracked.mount.guest;
  query.selection = &shared;
  query.max_bytes -= std::min(max_bytes, checklist.bytes);
  if (!shared.empty()) client::read_tree(client, query, checklist);
}

std::map<std::string, CapturedFile> capture(client::Client& client, const Tracked& tracked,
                                            const std::vector<std::string>& paths, std::uint64_t max_bytes) {
  if (paths.empty()) return {};
  Spooler spooler{tracked.state};
  read_files(client, tracked, paths, max_bytes, spooler);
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
