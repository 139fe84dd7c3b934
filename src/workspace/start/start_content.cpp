#include "workspace/start/start_content.h"

#include <map>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "workspace/start/clean_files.h"
#include "workspace/start/content_file.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

struct StartContent::Sources {
  ContentReader copies;
  std::vector<StartRepository> repositories;
  /// By the repository's path. One that cannot be read has none.
  std::map<std::string, std::unique_ptr<CleanFiles>> opened{};

  CleanFiles* clean_files_of(const StartRepository& repository) {
    const auto [place, is_new] = opened.try_emplace(repository.path);
    if (!is_new) return place->second.get();
    try {
      if (const auto marks = copies.clean_entries(repository.path))
        place->second = std::make_unique<CleanFiles>(repository.snapshot, marks->content);
    } catch (const FileError&) {
      return nullptr;
    }
    return place->second.get();
  }
};

StartContent::StartContent(const Tracked& tracked) : tracked_(tracked) {}
StartContent::StartContent(StartContent&& other) noexcept = default;
StartContent::~StartContent() = default;

std::optional<StartContent::File> StartContent::find(const std::string& path) {
  if (!sources_)
    sources_ =
        std::make_unique<Sources>(Sources{ContentReader{tracked_.state}, start_repositories(tracked_)});
  if (auto copy = sources_->copies.file(path)) return File{copy->mode, std::move(copy->content)};
  for (const auto& repository : sources_->repositories) {
    if (path == repository.path || !is_at_or_below(path, repository.path)) continue;
    auto* const clean = sources_->clean_files_of(repository);
    if (clean == nullptr) continue;
    if (auto file = clean->find(path.substr(repository.path.empty() ? 0 : repository.path.size() + 1)))
      return file;
  }
  return std::nullopt;
}

}  // namespace sandboxctl::workspace
