#include "eval/bridge/uploads.h"

#include <map>

#include "base/rollback.h"
#include "eval/limits.h"

namespace sandboxctl::eval {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_idle_uploads = 64;

// Even an empty file takes a block.
std::uint64_t room_taken_by(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const auto& file : list_files(folder)) bytes += std::max<std::uint64_t>(file.entry.size, 4 * KiB);
  return bytes;
}

// In one step, so that a kill leaves no part of it under its digest.
void discard_upload(const fs::path& upload, const fs::path& incoming) {
  fs::rename(upload, incoming);
  fs::remove_all(incoming);
}

}  // namespace

Uploads::Uploads(fs::path folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {
  fs::create_directories(folder_);
}

void Uploads::make_room(const std::set<std::string>& needed) const {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::uint64_t bytes = 0;
  for (const auto& entry : fs::directory_iterator{folder_}) {
    if (needed.contains(entry.path().filename())) {
      bytes += room_taken_by(entry);
    } else {
      newest_first.emplace(entry.last_write_time(), entry);
    }
  }
  if (bytes > 3 * max_bytes_)
    fail(ErrorCode::resource_exhausted,
         "the jobs that have not ended hold over " + format_size(3 * max_bytes_) + " of uploads",
         "wait for one, or cancel one");
  for (std::size_t count = 0; const auto& entry : newest_first) {
    bytes += room_taken_by(entry.second);
    if (bytes > 3 * max_bytes_ || ++count >= max_idle_uploads)
      discard_upload(entry.second, folder_ / "incoming");
  }
}

std::string Uploads::add(const net::BodySource& archive, const std::set<std::string>& needed) const {
  const auto incoming = folder_ / "incoming";
  fs::remove_all(incoming);
  make_room(needed);
  fs::create_directory(incoming);
  const Rollback tidy{[&] {
    std::error_code left_for_the_next;
    fs::remove_all(incoming, left_for_the_next);
  }};
  unpack_archive(archive, incoming, {max_bytes_, limits::archive_entries});
  auto digest = digest_of(list_files(incoming));
  if (!exists(folder_ / digest)) fs::rename(incoming, folder_ / digest);
  fs::last_write_time(folder_ / digest, fs::file_time_type::clock::now());
  return digest;
}

fs::path Uploads::find(const std::string& digest) const {
  if (exists(folder_ / digest)) return folder_ / digest;
  fail(ErrorCode::not_found, "there is no upload " + digest,
       "send it to POST /v1/uploads; one that no job needs is dropped in time");
}

}  // namespace sandboxctl::eval
