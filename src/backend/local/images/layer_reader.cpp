#include "backend/local/images/layer_reader.h"

#include <climits>
#include <optional>
#include <utility>

#include "archive/tar_reader.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

constexpr auto damaged_layer_hint =
    "the image is damaged or hostile; build it again, or get it from elsewhere";

[[noreturn]] void refuse_entry(const std::string& path, const std::string& why) {
  fail(ErrorCode::invalid_argument,
       "the layer's entry " + in_quotes(printable(path.substr(0, 200))) + " " + why, damaged_layer_hint);
}

std::string normal_entry_path(const std::string& path) {
  if (path.size() >= PATH_MAX - 1) refuse_entry(path, "has too long a path");
  std::string normal;
  for (const auto part : split(path, '/')) {
    if (part == ".." && normal.empty()) refuse_entry(path, "leads out of the image");
    if (part != ".") normal = part == ".." ? parent_path(normal) : child_path(normal, part);
  }
  return normal;
}

std::optional<layer::Kind> kind_of(const archive::Header& header) {
  if (header.is_hard_link) return layer::Kind::hard_link;
  if (S_ISREG(header.mode)) return layer::Kind::file;
  if (S_ISDIR(header.mode)) return layer::Kind::folder;
  if (S_ISLNK(header.mode)) return layer::Kind::link;
  return S_ISFIFO(header.mode) ? std::optional{layer::Kind::fifo} : std::nullopt;
}

// Other names that start with `.wh..wh.` are AUFS's own records.
std::optional<layer::Entry> whiteout_for(const std::string& path) {
  const auto name = last_name(path);
  if (name == ".wh..wh..opq") return layer::Entry{.kind = layer::Kind::opaque, .path = parent_path(path)};
  if (name.starts_with(".wh..wh.")) return std::nullopt;
  const auto deleted = name.substr(std::string_view{".wh."}.size());
  if (deleted.empty() || deleted == "." || deleted == "..") refuse_entry(path, "deletes no file");
  return layer::Entry{.kind = layer::Kind::whiteout, .path = child_path(parent_path(path), deleted)};
}

std::optional<layer::Entry> entry_for(archive::Header header, Whiteouts whiteouts) {
  auto path = normal_entry_path(header.path);
  if (whiteouts == Whiteouts::delete_files && last_name(path).starts_with(".wh.")) return whiteout_for(path);
  const auto kind = kind_of(header);
  if (!kind || path.empty()) return std::nullopt;
  if (header.uid == UINT32_MAX || header.gid == UINT32_MAX) refuse_entry(path, "has an impossible owner");
  if (header.is_hard_link) header.target = normal_entry_path(header.target);
  if (header.is_hard_link && header.target == path) return std::nullopt;
  return layer::Entry{.kind = *kind,
                      .path = std::move(path),
                      .permissions = header.mode & ALLPERMS,
                      .uid = header.uid,
                      .gid = header.gid,
                      .modified_seconds = header.modified,
                      .modified_nanoseconds = header.modified_nanoseconds,
                      .size = kind == layer::Kind::file ? header.size : 0,
                      .target = std::move(header.target),
                      .attributes = std::move(header.attributes)};
}

[[noreturn]] void refuse_layer_over(const std::string& limit) {
  fail(ErrorCode::limit_exceeded, "a layer holds over " + limit, "split it into several, or mount the data");
}

void read_entries(archive::Input input, const layer::Receiver& receiver, Whiteouts whiteouts,
                  const LayerLimits& limits) {
  archive::TarReader tar{std::move(input), damaged_layer_hint};
  const Source content = std::bind_front(&archive::Reader::read, &tar);
  auto left = limits;
  while (auto header = tar.next()) {
    if (left.entries-- == 0) refuse_layer_over(std::to_string(limits.entries) + " files");
    if (header->size > left.bytes) refuse_layer_over(format_size(limits.bytes));
    left.bytes -= header->size;
    if (const auto entry = entry_for(std::move(*header), whiteouts)) receiver(*entry, content);
  }
}

}  // namespace

std::string read_layer(const Source& archive, const layer::Receiver& receiver, Whiteouts whiteouts,
                       const LayerLimits& limits) {
  archive::Decompressor plain{archive::input_from(archive), damaged_layer_hint};
  Sha256 digest;
  std::uint64_t total = 0;
  const auto input = archive::input_from([&](std::span<char> buffer) {
    const auto count = plain.read(buffer);
    total += count;
    if (total > limits.bytes) refuse_layer_over(format_size(limits.bytes));
    digest.update({buffer.data(), count});
    return count;
  });
  read_entries(std::cref(input), receiver, whiteouts, limits);
  // The digest also covers what follows the archive's end marker.
  while (!input().empty()) continue;
  return digest.hex();
}

void read_own_archive(std::string_view archive, const layer::Receiver& receiver) {
  read_entries([&] { return std::exchange(archive, {}); }, receiver, Whiteouts::are_files, {});
}

}  // namespace sandboxctl::backend::local
