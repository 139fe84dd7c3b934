#include "workspace/checkpoint/manifest.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

// The file is texts that are each ended by NUL: its format, the packs with spaces between them, each entry's
// header and pack, and an end mark.
namespace sandboxctl::workspace {
namespace {

constexpr std::string_view manifest_format = "1", manifest_end = "end";

}  // namespace

const SavedEntry* Manifest::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(entries, path, tree::StreamOrder{}, &tree::Entry::path);
  return found != entries.end() && found->path == path ? &*found : nullptr;
}

void save(const Manifest& manifest, const std::filesystem::path& file) {
  auto text = std::string{manifest_format} + '\0' + join(manifest.packs, " ") + '\0';
  for (const auto& entry : manifest.entries) text.append(encode(entry)).append(entry.pack).push_back('\0');
  ::unlink(file.c_str());
  write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), text.append(manifest_end),
            file.native());
}

Manifest load_manifest(const std::filesystem::path& file) {
  const auto text = read_whole_file(file).value_or("");
  const auto fields = split(text, '\0');
  if (fields.size() < 3 || fields.front() != manifest_format || fields.back() != manifest_end) {
    fail(ErrorCode::io_error, file.string() + " is damaged, or of a newer format than this sandboxctl knows",
         "use another checkpoint, or a newer sandboxctl");
  }
  Manifest manifest;
  for (const auto pack : split(fields[1], ' ')) {
    if (!pack.empty()) manifest.packs.emplace_back(pack);
  }
  for (std::size_t at = 2; at + tree::header_fields < fields.size(); at += tree::header_fields + 1) {
    const auto pack = fields[at + tree::header_fields];
    manifest.entries.push_back({tree::decode_header({fields[at].begin(), pack.begin()}), std::string{pack}});
  }
  return manifest;
}

void share_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  ::unlink(to.c_str());
  if (::link(from.c_str(), to.c_str()) < 0) std::filesystem::copy_file(from, to);
}

}  // namespace sandboxctl::workspace
