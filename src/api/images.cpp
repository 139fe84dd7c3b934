#include "provision/images.h"

#include <fcntl.h>
#include <unistd.h>

#include <sandboxctl/sandboxctl.h>

#include "base/text.h"
#include "lifecycle/context.h"

namespace sandboxctl {

StoredImage Manager::pull_image(const std::string& reference, const std::string& platform,
                                const std::stop_token& stop) const {
  auto& store = context_->backend->managed_images();
  const auto resolved = provision::resolve_image(reference);
  context_->backend->obtain_image({resolved, PullPolicy::always, platform}, context_->emit, stop);
  return store.describe(resolved);
}

std::vector<StoredImage> Manager::import_images(const std::filesystem::path& archive,
                                                const std::string& reference,
                                                const std::stop_token& stop) const {
  auto& store = context_->backend->managed_images();
  const auto file = archive == "-" ? duplicate(STDIN_FILENO) : open_file(archive, O_RDONLY);
  return store.import_archive([&](std::span<char> buffer) { return read_or_fail(file.get(), buffer); },
                              reference.empty() ? "" : provision::resolve_image(reference), stop);
}

std::vector<StoredImage> Manager::images() const { return context_->backend->managed_images().list_all(); }

StoredImage Manager::remove_image(const std::string& image) const {
  auto& store = context_->backend->managed_images();
  const auto resolved = provision::resolve_image(image);
  auto removed = store.describe(resolved);
  if (store.remove(resolved, backend::Parents::prune)) return removed;
  fail(ErrorCode::conflict, "a sandbox uses the image " + in_quotes(image),
       "stop it first; 'sandboxctl ls' and 'sandboxctl pool ls' show which");
}

std::vector<StoredImage> Manager::gc_images() const { return context_->backend->managed_images().prune(); }

}  // namespace sandboxctl
