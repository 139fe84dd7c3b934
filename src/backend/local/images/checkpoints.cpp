#include "backend/local/images/checkpoints.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/sha256.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

// These lie beside a checkpoint's files. The first marks one that has not been released.
constexpr auto kept_name = "kept", configuration_name = "config.json", stamps_name = "stamps",
               size_name = "size";
// This link in a container's folder names its latest checkpoint.
constexpr auto latest_name = "checkpoint";
// Each layer slows the mount, and every lookup of a missing file.
constexpr std::size_t max_checkpoint_layers = 24;

std::optional<ImageConfig> config_in(const fs::path& layer) {
  auto text = read_whole_file(layer / configuration_name).value_or("");
  return text.empty() ? std::nullopt : std::optional{read_image_config(std::move(text))};
}

std::uint64_t size_noted_in(const fs::path& layer) {
  return parse_integer<std::uint64_t>(read_whole_file(layer / size_name).value_or("")).value_or(0);
}

}  // namespace

std::optional<ImageConfig> RootCheckpoints::load(const std::string& reference) const {
  auto config = config_in(folder_of(sha256_hex(reference)));
  if (config) config->image.id = reference;
  return config;
}

std::optional<ImageConfig> RootCheckpoints::latest_of(const std::string& container_id) const {
  std::error_code has_none;
  const auto reference = fs::read_symlink(Containers{store_}.folder_of(container_id) / latest_name, has_none);
  return has_none ? std::nullopt : load(reference);
}

// Layers are taken from the top while each is small beside those above it. So a large one is copied again
// only after as much has been written.
std::vector<std::string> RootCheckpoints::take_layers_to_merge(std::vector<std::string>& stack) const {
  const auto is_checkpoint = [&](const auto& layer) {
    return fs::exists(folder_of(layer) / configuration_name);
  };
  const auto count = std::find_if_not(stack.rbegin(), stack.rend(), is_checkpoint) - stack.rbegin();
  if (static_cast<std::size_t>(count) < max_checkpoint_layers) return {};
  std::vector<std::string> merged;
  for (std::uint64_t bytes = 0; !stack.empty() && is_checkpoint(stack.back()); stack.pop_back()) {
    const auto size = size_noted_in(folder_of(stack.back()));
    if (!merged.empty() && size > 2 * bytes) break;
    bytes += size + (64 * KiB);
    merged.insert(merged.begin(), folder_of(stack.back()) / "files");
  }
  return merged;
}

// Nothing waits for the disk, which would take longer than all the rest.
std::uint64_t RootCheckpoints::add(const ContainerRecord& container, const ImageConfig& image,
                                   const CommitRequest& request) const {
  const Containers containers{store_};
  const auto& id = container.container.id;
  auto latest = latest_of(id);
  if (latest && !fs::exists(folder_of(latest->layers.back()) / stamps_name)) latest.reset();
  const auto earlier_stamps = latest ? folder_of(latest->layers.back()) / stamps_name : "";
  auto stack = latest ? latest->layers : container.layers;
  auto merged = take_layers_to_merge(stack);
  const auto name = stack.emplace_back(sha256_hex(request.reference));

  TempFolder folder{store_, name};
  const auto& path = folder.path();
  fs::create_directory(path / "files");
  write_all(open_file(path / configuration_name, O_WRONLY | O_CREAT, 0600).get(),
            derive_image_config(image, stack, request).text, "the checkpoint");
  open_file(path / kept_name, O_WRONLY | O_CREAT, 0600);
  store_.run_helper({{.delta = {.upper = containers.files_of(id),
                                .to = path / "files",
                                .earlier_stamps = earlier_stamps,
                                .merged = std::move(merged),
                                .stamps = path / stamps_name,
                                .size = path / size_name}}});
  const auto held = store_.lock();
  folder.move_to(folder_of(name));
  replace_with_link(open_file(containers.folder_of(id), O_PATH).get(), latest_name, request.reference);
  ::unlink(earlier_stamps.c_str());
  return size_noted_in(folder_of(name));
}

void RootCheckpoints::release(const std::string& reference) const {
  ::unlink((folder_of(sha256_hex(reference)) / kept_name).c_str());
}

std::set<std::string> RootCheckpoints::layers_in_use() const {
  std::set<std::string> used;
  const auto add = [&](const std::optional<ImageConfig>& config) {
    if (config) used.insert(config->layers.begin(), config->layers.end());
  };
  for (const auto& layer : names_in(store_ / "layers")) {
    if (fs::exists(folder_of(layer) / kept_name)) add(config_in(folder_of(layer)));
  }
  for (const auto& id : names_in(store_ / "containers")) add(latest_of(id));
  return used;
}

}  // namespace sandboxctl::backend::local
