#include "workspace/git/guest_folder.h"

#include <fcntl.h>

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::uint64_t max_git_text = 256 * MiB;

struct GitTextReceiver final : tree::Receiver {
  void on_entry(const tree::Entry& entry) override {
    if (entry.kind != tree::Kind::file) return;
    bytes += std::min(entry.size, max_git_text + 1);
    if (bytes > max_git_text) {
      fail(ErrorCode::limit_exceeded,
           "the agent's refs pass " + format_size(max_git_text) + " at " + in_quotes(printable(entry.path)),
           "remove that file from the git folder in the sandbox");
    }
    current = &texts[entry.path];
  }
  void on_content(std::string_view part) override { current->append(part); }

  std::map<std::string, std::string> texts;
  std::string* current = nullptr;
  std::uint64_t bytes = 0;
};

class GitFileReceiver final : public tree::Receiver {
 public:
  GitFileReceiver(const std::map<std::string, std::string>& files, std::filesystem::path folder)
      : files_(files), folder_(std::move(folder)) {}

  void on_entry(const tree::Entry& entry) override {
    const auto wanted = files_.find(entry.path);
    if (entry.kind != tree::Kind::file || wanted == files_.end()) return;
    const auto path = folder_ / wanted->second;
    std::error_code told_by_open;
    // A sparse file costs its sender nothing.
    if (entry.size > MiB && entry.size > std::filesystem::space(folder_, told_by_open).available) {
      fail_errno("copy the " + format_size(entry.size) + " of " + in_quotes(printable(entry.path)) +
                     " to the state folder",
                 ENOSPC);
    }
    std::filesystem::create_directories(path.parent_path(), told_by_open);
    file_ = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    modified_ = entry.modified;
  }

  void on_content(std::string_view bytes) override {
    if (file_) write_all(file_.get(), bytes, "the agent's commits to the state folder");
  }

  void on_file_end() override {
    const std::array times{modified_, modified_};
    if (file_) ::futimens(file_.get(), times.data());
    file_.reset();
  }

 private:
  const std::map<std::string, std::string>& files_;
  std::filesystem::path folder_;
  UniqueFd file_;
  timespec modified_{};
};

}  // namespace

std::map<std::string, tree::Entry> GuestFolder::list(const std::vector<std::string>* chosen) const {
  std::map<std::string, tree::Entry> leaves;
  if (chosen != nullptr && chosen->empty()) return leaves;
  try {
    for (const auto& entry :
         client::list_tree(*client_, {.path = path_, .follow_link = true, .selection = chosen})) {
      if (entry.is_leaf() && !entry.path.empty()) leaves[entry.path] = entry;
    }
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::not_found && error.code() != ErrorCode::not_a_directory) throw;
  }
  return leaves;
}

std::map<std::string, std::string> GuestFolder::read(const std::vector<std::string>& paths) const {
  GitTextReceiver receiver;
  stream(paths, receiver);
  return std::move(receiver.texts);
}

void GuestFolder::copy(const std::map<std::string, std::string>& files,
                       const std::filesystem::path& folder) const {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const auto& file : files) paths.push_back(file.first);
  GitFileReceiver receiver{files, folder};
  stream(paths, receiver);
}

void GuestFolder::stream(const std::vector<std::string>& chosen, tree::Receiver& receiver) const {
  if (chosen.empty()) return;
  client::read_tree(*client_, {.path = path_, .follow_link = true, .selection = &chosen}, receiver);
}

}  // namespace sandboxctl::workspace
