#include "workspace/git/lfs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

std::string path_in_lfs_store(const std::string& id) {
  return LfsReference{id}.path().substr(std::string_view{"lfs/"}.size());
}

// Takes files that are named by their ids.
class LfsWriter final : public tree::Receiver {
 public:
  LfsWriter(std::filesystem::path store, const ObjectIds& ids) : store_(std::move(store)), ids_(ids) {}

  void on_entry(const tree::Entry& entry) override {
    if (entry.kind != tree::Kind::file || !ids_.contains(last_name(entry.path))) return;
    id_ = last_name(entry.path);
    std::error_code missing;
    const auto inner = parent_path(path_in_lfs_store(id_));
    folder_ = std::filesystem::is_directory(store_, missing)
                  ? make_users_folder(store_, inner)
                  : make_users_folder(store_.parent_path(), child_path(store_.filename().native(), inner));
    if (entry.size > std::filesystem::space(store_, missing).available) {
      fail_errno("write the " + format_size(entry.size) + " of the LFS object " + id_, ENOSPC);
    }
    atomic_file_.emplace(folder_.get(), id_, (store_ / path_in_lfs_store(id_)).native(), 0644);
    hash_ = {};
  }

  void on_content(std::string_view bytes) override {
    if (!atomic_file_) return;
    hash_.update(bytes);
    atomic_file_->write(bytes);
  }

  void on_file_end() override {
    if (!atomic_file_) return;
    if (hash_.hex() != id_) {
      fail(ErrorCode::io_error,
           "the agent's LFS object " + id_ + " does not have the content that its name says",
           "remove it from .git/lfs/objects in the sandbox, and add its file again");
    }
    give_to_owner_of(folder_.get(), atomic_file_->fd());
    check(::fsync(atomic_file_->fd()), "sync an LFS object");
    atomic_file_->publish();
    atomic_file_.reset();
    sync_git_folder(path_of(folder_.get()));
  }

  void take_file(const std::filesystem::path& path) {
    const auto file = open_file(path, O_RDONLY);
    on_entry({.path = path.filename(), .size = static_cast<std::uint64_t>(status_of(file.get()).st_size)});
    std::vector<char> buffer(256 * KiB);
    while (const auto count = read_or_fail(file.get(), buffer)) on_content({buffer.data(), count});
    on_file_end();
  }

 private:
  std::filesystem::path store_;
  const ObjectIds& ids_;
  std::string id_;
  UniqueFd folder_;
  std::optional<AtomicFile> atomic_file_;
  Sha256 hash_;
};

bool may_have_lfs_objects(const AgentRepository& agent) {
  const auto first = agent.files().lower_bound("lfs/objects/");
  const auto& start = agent.place().start;
  return (first != agent.files().end() && first->first.starts_with("lfs/objects/")) ||
         (start && ::access((start->snapshot / "lfs/objects").c_str(), F_OK) == 0);
}

}  // namespace

ObjectIds needed_lfs_objects(const AgentRepository& agent, const Git& git, const ObjectIds& tips,
                             const ObjectIds& known) {
  if (!may_have_lfs_objects(agent)) return {};
  const auto small =
      records_in(git.run({"rev-list", "--objects", "--no-object-names", "--filter=object:type=blob",
                          "--filter=blob:limit=" + std::to_string(LfsReference::largest + 1), "--stdin"},
                         id_lines(tips) + id_lines(git.existing(known), "^")));
  ObjectIds needed;
  constexpr std::string_view key = "\noid sha256:";
  for (const auto& object : git.read_objects({small.begin(), small.end()})) {
    const auto at = object.content.find(key);
    if (object.type != "blob" || at == std::string::npos) continue;
    auto id = object.content.substr(at + key.size(), 64);
    if (id.size() == 64 && is_object_id(id)) needed.insert(std::move(id));
  }
  return needed;
}

void copy_lfs_objects(const AgentRepository& agent, const ObjectIds& ids,
                      const std::filesystem::path& store) {
  LfsWriter writer{store, ids};
  const auto& start = agent.place().start;
  std::vector<std::string> from_guest;
  for (const auto& id : ids) {
    const auto path = LfsReference{id}.path();
    if (::access((store / path_in_lfs_store(id)).c_str(), F_OK) == 0) continue;
    if (start && ::access((start->snapshot / path).c_str(), F_OK) == 0) {
      writer.take_file(start->snapshot / path);
    } else if (agent.files().contains(path)) {
      from_guest.push_back(path);
    }
  }
  agent.git_folder().stream(from_guest, writer);
}

}  // namespace sandboxctl::workspace
