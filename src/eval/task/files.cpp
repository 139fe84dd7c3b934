#include "eval/task/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"
#include "tree/walker.h"
#include "workspace/ignore.h"
#include "workspace/mounts.h"

namespace sandboxctl::eval {
namespace {

namespace fs = std::filesystem;

HostFile host_file(const tree::Entry& found, const fs::path& top, const std::string& prefix) {
  const bool is_open = found.is_folder() || (found.mode & S_IXUSR) != 0;
  const bool is_top = found.path.empty();
  return {.entry = {.kind = found.kind,
                    .path = is_top ? prefix : child_path(prefix, found.path),
                    .target = found.target,
                    .mode = is_open ? 0755U : 0644U,
                    .modified = found.modified,
                    .size = found.kind == tree::Kind::file ? found.size : 0},
          .source = is_top ? top : top / found.path};
}

void add_files(HostFiles& files, const fs::path& top, const std::string& prefix, const FileChoice& choice) {
  const auto keep = [&](const tree::Found& found) {
    return found.entry.kind != tree::Kind::special &&
           (!choice.keep || choice.keep(host_file(found.entry, top, prefix)));
  };
  tree::Walker walker{open_file("/", O_PATH).get(), top, {.keep = keep}};
  while (const auto found = walker.next()) {
    auto file = host_file(found->entry, top, prefix);
    if (files.size() >= choice.maximum ||
        std::cmp_greater(std::ranges::count(file.entry.path, '/'), tree::deepest - 2)) {
      fail(ErrorCode::limit_exceeded,
           printable(top.string()) + " holds over " + std::to_string(choice.maximum) +
               " files, or a loop of links",
           "remove what is not needed");
    }
    if (file.entry.kind == tree::Kind::link && !choice.boundary.empty()) {
      add_files(files, within_task(file.source, choice.boundary), file.entry.path, choice);
    } else {
      files.push_back(std::move(file));
    }
  }
}

bool is_of_project(const HostFile& file, const std::vector<fs::path>& others) {
  return !is_among(file.source.filename().native(), ".git .venv .env __pycache__") &&
         std::ranges::count(others, file.source) == 0;
}

bool tells_of_tests(const HostFile& file) {
  const auto& path = file.source;
  std::error_code missing;
  if (file.entry.is_folder()) {
    return exists(path / "task.toml", missing) || exists(path / job_plan_name, missing) ||
           (is_among(file.entry.path, "tests solution steps") &&
            exists(path.parent_path() / "task.toml", missing));
  }
  return file.entry.kind == tree::Kind::file && path.extension() == ".html" &&
         read_from_start(open_file(path, O_RDONLY).get(), report_start.size()) == report_start;
}

}  // namespace

HostFiles list_files(const fs::path& top, const FileChoice& choice) {
  HostFiles files;
  add_files(files, fs::weakly_canonical(fs::absolute(top)), "", choice);
  return files;
}

HostFiles list_task_files(const fs::path& folder, const fs::path& task) {
  const auto ignore_file = folder / ".harborignore";
  const auto patterns = exists(ignore_file) ? read_task_file(ignore_file, task) : "";
  const auto lines = document::lines_of(patterns);
  const workspace::IgnoreFile ignored{join({lines.begin(), lines.end()}, "\n")};
  const auto keep = [&](const HostFile& file) {
    return !ignored.verdict(file.entry.path, file.entry.is_folder()).value_or(false);
  };
  auto files = list_files(within_task(folder, task), {task, keep});
  for (auto& [entry, source] : files) {
    if (entry.path == "test.sh" || entry.path == "solve.sh") entry.mode = 0755;
  }
  return files;
}

HostFiles list_project_files(const fs::path& folder, const std::vector<fs::path>& others) {
  return list_files(folder, {.keep = [&](const HostFile& file) { return is_of_project(file, others); }});
}

HostFiles list_candidate_files(const fs::path& folder, const std::vector<fs::path>& others) {
  const auto keep = [&](const HostFile& file) {
    return is_of_project(file, others) && !file.source.filename().native().starts_with(".env.") &&
           (file.entry.path.empty() || !tells_of_tests(file));
  };
  return list_files(folder, {.keep = keep});
}

std::string read_task_file(const fs::path& file, const fs::path& task) {
  const auto text = document::read_source(within_task(file, task), limits::task_file_bytes);
  document::require_utf8(document::lines_of(text), file);
  return std::string{without_bom(text)};
}

void read_content(const HostFile& file, const Sink& sink) {
  if (file.entry.kind != tree::Kind::file) return;
  const auto opened = open_file(file.source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  std::string buffer;
  for (auto left = file.entry.size; left > 0; left -= buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(left, 1 * MiB));
    for (std::span<char> room{buffer}; !room.empty();) {
      const auto count = read_or_fail(opened.get(), room);
      if (count == 0)
        fail(ErrorCode::io_error, printable(file.source.string()) + " shrank while it was read", "try again");
      room = room.subspan(count);
    }
    sink(buffer);
  }
}

// Catalogs hold these, so this must never change. A file counts by the digest of each of its mebibytes.
std::string digest_of(const HostFiles& files) {
  std::string listing;
  for (const auto& file : files) {
    const auto& entry = file.entry;
    if (entry.is_folder()) continue;
    const auto* const kind = entry.mode == 0755 ? "x" : "f";
    listing.append(entry.kind == tree::Kind::link ? "l" : kind)
        .append(entry.path)
        .append(1, '\0')
        .append(entry.target);
    read_content(file, [&](std::string_view piece) { listing += sha256_hex(piece); });
    listing += '\0';
  }
  return "sha256:" + sha256_hex(listing);
}

Bundle::Bundle(const HostFiles& files, const fs::path& spool_folder) : spool_(make_spool(spool_folder)) {
  const auto write = [&](std::string_view bytes) { write_all(spool_.get(), bytes, "to the state folder"); };
  for (const auto& file : files) {
    write(encode(file.entry));
    read_content(file, write);
  }
  write(tree::encode({.kind = tree::Kind::end}));
}

Source Bundle::stream() const {
  return [spool = spool_.get(), at = off_t{0}](std::span<char> buffer) mutable {
    const auto count = check(::pread(spool, buffer.data(), buffer.size(), at), "read from the state folder");
    at += count;
    return static_cast<std::size_t>(count);
  };
}

fs::path within_task(const fs::path& path, const fs::path& task) {
  // Whether a path outside exists is not told.
  std::error_code error;
  auto resolved = fs::weakly_canonical(path, error);
  if (error || !workspace::is_within(resolved, task))
    throw document::ErrorInFile{ErrorCode::invalid_argument,
                                printable(path.string()) + " leads out of the task", "copy it into the task"};
  if (!exists(path, error))
    throw document::ErrorInFile{ErrorCode::invalid_argument, printable(path.string()) + " is missing",
                                "add it to the task"};
  return resolved;
}

}  // namespace sandboxctl::eval
