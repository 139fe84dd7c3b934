#include "backend/local/images/archive.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "archive/tar_reader.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/images/reference.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::backend::local {
namespace {

constexpr auto archive_hint =
    "give a whole archive from 'docker save' or 'podman save', or a tar of a root file system";

[[noreturn]] void refuse_archive(const std::string& why) {
  fail(ErrorCode::invalid_argument, "the archive " + why, archive_hint);
}

std::string member_name(const fs::path& path) {
  return (fs::path{"/"} / path / "").lexically_normal().parent_path().relative_path();
}

std::string digits_of_content(const Source& content) {
  Sha256 digest;
  const auto input = archive::input_from(content);
  for (auto piece = input(); !piece.empty(); piece = input()) digest.update(piece);
  return digest.hex();
}

// An archive's manifest comes last, so the archive is a file whose members are read in any order.
class ImageArchive {
 public:
  struct Listed {
    ImageConfig config;
    /// These are the members that hold the layers, in the order of the configuration.
    std::vector<std::string> layers, names;
  };

  ImageArchive(int file, std::stop_token stop) : file_(file), stop_(std::move(stop)) {
    archive::TarReader tar{archive::input_from(whole()), archive_hint};
    for (auto left = LayerLimits{}.entries; const auto header = tar.next();) {
      if (left-- == 0) refuse_archive("has too many files");
      const auto name = member_name(header->path);
      const auto top = name.substr(0, name.find('/'));
      is_root_ = is_root_ || top == "bin" || top == "usr" || top == "etc";
      if (!is_root_ && S_ISREG(header->mode)) members_[name] = {tar.position(), header->size};
      // Docker stores a layer that two images share as a link.
      if (!is_root_ && S_ISLNK(header->mode))
        links_[name] = member_name(fs::path{header->is_hard_link ? "" : parent_path(name)} / header->target);
    }
  }

  [[nodiscard]] bool is_root_file_system() const { return is_root_; }
  [[nodiscard]] Source whole() const { return part_of_file(file_, 0, UINT64_MAX, stop_); }

  [[nodiscard]] Source open(const std::string& path) const {
    auto name = member_name(path);
    if (links_.contains(name)) name = links_.at(name);
    const auto found = members_.find(name);
    if (found == members_.end()) refuse_archive("lacks " + in_quotes(printable(path)));
    return part_of_file(file_, found->second.first, found->second.second, stop_);
  }

  [[nodiscard]] std::vector<Listed> images() const {
    if (members_.contains("manifest.json")) return images_of_docker();
    if (members_.contains("index.json")) return images_of_oci();
    refuse_archive("has no manifest.json, no index.json, and no bin, usr or etc at its top");
  }

 private:
  [[nodiscard]] std::string document(const std::string& path) const {
    std::string text(max_document_bytes + 1, '\0');
    text.resize(open(path)(text));
    if (text.size() > max_document_bytes) refuse_archive("has a manifest or configuration of over 4 MiB");
    return text;
  }

  static std::string blob_path(const Descriptor& blob) {
    return "blobs/sha256/" + std::string{digits_of(blob.digest)};
  }

  [[nodiscard]] std::string verified(const Descriptor& blob) const {
    auto text = document(blob_path(blob));
    require_digest("a document in the archive", blob.digest, sha256_hex(text));
    return text;
  }

  // A configuration is named by its digest.
  [[nodiscard]] std::vector<Listed> images_of_docker() const {
    std::vector<Listed> all;
    for (const auto& item : wire::parse_json(document("manifest.json"), ErrorCode::invalid_argument)) {
      wire::Fields fields{item, ErrorCode::invalid_argument};
      auto text = document(fields.text("Config"));
      if (const auto digest = "sha256:" + fs::path{fields.text("Config")}.stem().string();
          !digits_of(digest).empty())
        require_digest("the image's configuration", digest, sha256_hex(text));
      all.push_back({read_image_config(std::move(text)), fields.texts("Layers"), fields.texts("RepoTags")});
    }
    return all;
  }

  [[nodiscard]] std::vector<Listed> images_of_oci() const {
    auto listed = read_manifest(document("index.json")).manifests;
    const auto own = "linux/" + host_architecture();
    if (std::ranges::count(listed, own, &Descriptor::platform) > 0)
      std::erase_if(listed,
                    [&](const Descriptor& one) { return !one.platform.empty() && one.platform != own; });
    std::vector<Listed> all;
    for (const auto& one : listed) {
      const auto manifest = choose_manifest(read_manifest(verified(one)), host_architecture(),
                                            std::bind_front(&ImageArchive::verified, this));
      auto& image = all.emplace_back(Listed{read_image_config(verified(manifest.config)), {}, {}});
      std::ranges::transform(manifest.layers, std::back_inserter(image.layers), blob_path);
      if (!one.name.empty()) image.names.push_back(one.name);
    }
    return all;
  }

  int file_;
  std::stop_token stop_;
  bool is_root_ = false;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> members_;
  std::map<std::string, std::string> links_;
};

PinnedLayer unpack_layer(const Store& store, const std::string& name, const Source& content,
                         const std::stop_token& stop) {
  const Layers layers{store};
  return layers.obtain(name, [&](const fs::path& folder) { layers.unpack(content, name, folder); }, stop);
}

}  // namespace

Source part_of_file(int file, std::uint64_t start, std::uint64_t size, std::stop_token stop) {
  return [file, start, size, stop = std::move(stop)](std::span<char> buffer) mutable {
    throw_if_cancelled(stop);
    const auto count = static_cast<std::size_t>(check(
        ::pread(file, buffer.data(), std::min<std::uint64_t>(size, buffer.size()), static_cast<off_t>(start)),
        "read the archive"));
    start += count;
    size -= count;
    return count;
  };
}

std::vector<UnpackedImage> unpack_archive_file(const Store& store, int file, bool wants_one,
                                               const std::stop_token& stop) {
  store.remove_abandoned();
  const ImageArchive archive{file, stop};
  std::vector<UnpackedImage> unpacked;
  if (archive.is_root_file_system()) {
    const auto name = digits_of_content(archive.whole());
    unpacked.push_back({plain_image_config({name})});
    unpacked.back().pins.push_back(unpack_layer(store, name, archive.whole(), stop));
    return unpacked;
  }
  auto images = archive.images();
  if (images.empty()) refuse_archive("holds no image");
  if (wants_one && images.size() > 1) {
    fail(ErrorCode::invalid_argument, "the archive holds " + std::to_string(images.size()) + " images",
         "leave out the name, so that each keeps its own");
  }
  for (auto& [config, members, names] : images) {
    if (members.size() != config.layers.size()) refuse_archive("has other layers than its image names");
    std::vector<PinnedLayer> pins;
    pins.reserve(members.size());
    for (std::size_t index = 0; index < members.size(); ++index)
      pins.push_back(unpack_layer(store, config.layers[index], archive.open(members[index]), stop));
    unpacked.push_back({std::move(config), std::move(pins), std::move(names)});
  }
  return unpacked;
}

std::vector<UnpackedImage> unpack_archive(const Store& store, const Source& archive, bool wants_one,
                                          const std::stop_token& stop) {
  const TempFolder scratch{store, random_hex(8)};
  const auto file = make_spool(scratch.path());
  archive::Decompressor plain{archive::input_from(archive), archive_hint};
  const auto input = archive::input_from(std::bind_front(&archive::Reader::read, &plain));
  std::uint64_t total = 0;
  for (auto piece = input(); !piece.empty(); piece = input()) {
    throw_if_cancelled(stop);
    total += piece.size();
    if (total > LayerLimits{}.bytes) refuse_archive("is over " + format_size(LayerLimits{}.bytes));
    write_sparse(file.get(), piece, "to the store");
  }
  return unpack_archive_file(store, file.get(), wants_one, stop);
}

}  // namespace sandboxctl::backend::local
