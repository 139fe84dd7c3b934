#include "eval/job/archives.h"

#include <fcntl.h>

#include <set>

#include "archive/tar_reader.h"
#include "base/error.h"
#include "base/folder.h"
#include "eval/limits.h"
#include "gateway/inflate.h"
#include "net/http_client.h"

namespace sandboxctl::eval {
namespace {

[[noreturn]] void refuse_size(std::uint64_t maximum) {
  fail(ErrorCode::limit_exceeded, "the archive holds over " + format_size(maximum),
       "leave out what is not needed");
}

net::BodySource counted(net::BodySource source, std::uint64_t maximum, std::uint64_t slack) {
  return [source = std::move(source), maximum, left = maximum + slack]() mutable {
    const auto piece = source();
    if (piece.size() > left) refuse_size(maximum);
    left -= piece.size();
    return piece;
  };
}

// Copies of the result share their place in the body.
net::BodySource inflated(net::BodySource compressed) {
  return [source = std::make_shared<net::BodySource>(std::move(compressed)),
          inflater = std::make_shared<gateway::Inflater>()] {
    while (true) {
      if (const auto output = inflater->next(); !output.empty()) return output;
      const auto piece = (*source)();
      inflater->feed(piece);
      if (piece.empty()) return piece;
    }
  };
}

// Not by libarchive, which would undo any number of layers, and count none of them.
net::BodySource decompressed(const net::BodySource& source) {
  const auto start = std::make_shared<std::string>();
  for (std::string_view piece; start->size() < 2 && !(piece = source()).empty();) *start += piece;
  const net::BodySource whole = [start, source, is_first = true]() mutable {
    return std::exchange(is_first, false) ? std::string_view{*start} : source();
  };
  return start->starts_with("\x1f\x8b") ? inflated(whole) : whole;
}

class Unpacking {
 public:
  Unpacking(const std::filesystem::path& folder, ArchiveLimits limits) : folder_(folder), limits_(limits) {}

  void take(const archive::Header& header, archive::TarReader& reader) {
    const auto path = checked_path(header);
    if (S_ISDIR(header.mode)) return make_folder(path, header);
    if (header.size > limits_.bytes - bytes_) refuse_size(limits_.bytes);
    bytes_ += header.size;
    make_folder(parent_path(path), header);
    if (folders_.contains(path)) refuse(header, "is both a file and a folder");
    count();
    files_.insert(path);
    const auto file = open_file(folder_ / path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW,
                                (header.mode & S_IXUSR) != 0 ? 0755 : 0644);
    for (auto left = header.size; const auto size = reader.read(buffer_); left -= size) {
      if (size > left) refuse(header, "is longer than it says");
      write_all(file.get(), {buffer_.data(), size}, "the archive's files");
    }
  }

 private:
  [[noreturn]] static void refuse(const archive::Header& header, const std::string& why) {
    fail(ErrorCode::invalid_argument,
         "the archive's " + in_quotes(printable(header.path.substr(0, 200))) + " " + why,
         "send only files and folders, each once, with relative paths");
  }

  std::string checked_path(const archive::Header& header) {
    if (S_ISLNK(header.mode)) refuse(header, "is a link");
    if (!S_ISREG(header.mode) && !S_ISDIR(header.mode)) refuse(header, "is a device, a pipe or a socket");
    if (header.path.starts_with('/')) refuse(header, "is an absolute path");
    if (header.path.size() > limits::archive_path_bytes)
      refuse(header, "is over " + std::to_string(limits::archive_path_bytes) + " bytes long");
    std::string path;
    for (const auto name : split(header.path, '/')) {
      if (name == "..") refuse(header, "has '..' in its path");
      if (!name.empty() && name != ".") path = child_path(path, name);
    }
    if (std::ranges::count(path, '/') >= 2L * limits::nesting) refuse(header, "is nested too deep");
    if (!named_.insert(path).second) refuse(header, "comes twice");
    return path;
  }

  void count() const {
    if (files_.size() + folders_.size() <= limits_.entries) return;
    fail(ErrorCode::limit_exceeded,
         "the archive has over " + std::to_string(limits_.entries) + " files and folders",
         "leave out what is not needed");
  }

  void make_folder(const std::string& path, const archive::Header& header) {
    if (folders_.contains(path)) return;
    if (files_.contains(path)) refuse(header, "lies below a file");
    make_folder(parent_path(path), header);
    count();
    if (::mkdir((folder_ / path).c_str(), 0755) < 0 && errno != EEXIST)
      fail_errno("make a folder of the archive");
    folders_.insert(path);
  }

  const std::filesystem::path& folder_;
  ArchiveLimits limits_;
  std::uint64_t bytes_ = 0;
  std::set<std::string> named_, files_, folders_{""};
  std::string buffer_ = std::string(64 * KiB, '\0');
};

}  // namespace

void unpack_archive(const net::BodySource& source, const std::filesystem::path& folder,
                    ArchiveLimits limits) try {
  const std::uint64_t headers = (limits.entries + 8) * 4 * KiB;
  const auto input = counted(decompressed(counted(source, limits.bytes, headers)), limits.bytes, headers);
  archive::TarReader reader{input, "make it with: tar -czf FILE -C FOLDER ."};
  Unpacking unpacking{folder, limits};
  while (const auto header = reader.next()) unpacking.take(*header, reader);
  // The checksum of gzip comes last.
  while (!input().empty()) continue;
} catch (const net::TransportError& error) {
  fail(ErrorCode::invalid_argument, std::string{"cannot read the archive: "} + error.what(), "send it again");
}

void pack_archive(const HostFiles& files, const Sink& sink) {
  archive::TarWriter tar{sink};
  for (const auto& file : files) {
    const auto& entry = file.entry;
    if (entry.kind == tree::Kind::link) continue;
    tar.add({.path = entry.path.empty() ? "." : entry.path,
             .mode = (entry.is_folder() ? S_IFDIR : S_IFREG) | entry.mode,
             .size = entry.size,
             .modified = entry.modified.tv_sec});
    read_content(file, [&](std::string_view bytes) { tar.write(bytes); });
  }
  tar.finish();
}

}  // namespace sandboxctl::eval
