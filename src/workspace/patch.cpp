#include "workspace/patch.h"

#include <algorithm>
#include <memory>

#include <sandboxctl/error.h>

#include "base/rollback.h"
#include "base/text.h"
#include "workspace/libgit2.h"

namespace sandboxctl::workspace {
namespace {

void must(int status) {
  if (status >= 0) return;
  const auto* error = LIBGIT2(git_error_last)();
  fail(ErrorCode::io_error, std::string{"cannot compare a file: "} + (error != nullptr ? error->message : ""),
       "try again");
}

std::string hex_of(const git_oid& id) { return LIBGIT2(git_oid_tostr_s)(&id); }

std::string octal(std::uint32_t value, std::size_t digits) {
  std::string text(digits, '0');
  for (; digits > 0; value /= 8) text[--digits] = static_cast<char>('0' + (value % 8));
  return text;
}

// As git does with core.quotePath off: letters beyond ASCII stay readable.
std::string quoted(const std::string& path) {
  const bool keeps_letters = is_utf8(path);
  std::string escaped;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      escaped.append("\\").push_back(letter);
    } else if (byte < 32 || byte == 127 || (byte > 127 && !keeps_letters)) {
      escaped.append("\\").append(octal(byte, 3));
    } else {
      escaped.push_back(letter);
    }
  }
  return escaped == path ? path : '"' + escaped + '"';
}

std::string header(const std::string& path, const Version& before, const Version& after) {
  auto text = "diff --git " + quoted("a/" + path) + " " + quoted("b/" + path) + "\n";
  if (!before) {
    text += "new file mode " + octal(after.mode, 6) + "\n";
  } else if (!after) {
    text += "deleted file mode " + octal(before.mode, 6) + "\n";
  } else if (before.mode != after.mode) {
    text += "old mode " + octal(before.mode, 6) + "\nnew mode " + octal(after.mode, 6) + "\n";
  }
  if (before.id == after.id) return text;
  // In full, since git applies a binary patch only then.
  const auto id = [](const Version& version) { return version ? version.id : std::string(40, '0'); };
  return text + "index " + id(before) + ".." + id(after) +
         (before.mode == after.mode ? " " + octal(after.mode, 6) : "") + "\n";
}

// The tab tells where a name with spaces ends.
std::string file_line(const std::string& side, const std::string& path, const Version& version) {
  return version ? quoted(side + path) + (contains(path, " ") ? "\t\n" : "\n") : "/dev/null\n";
}

struct FreePatch {
  void operator()(git_patch* patch) const { LIBGIT2(git_patch_free)(patch); }
};

std::unique_ptr<git_patch, FreePatch> make_patch(std::string_view before, std::string_view after,
                                                 std::uint32_t flags, std::uint32_t context_lines) {
  git_diff_options options;
  must(LIBGIT2(git_diff_options_init)(&options, GIT_DIFF_OPTIONS_VERSION));
  options.flags = GIT_DIFF_INDENT_HEURISTIC | flags;
  options.context_lines = context_lines;
  const auto data = [](std::string_view text) { return text.empty() ? "" : text.data(); };
  git_patch* patch = nullptr;
  must(LIBGIT2(git_patch_from_buffers)(&patch, data(before), before.size(), "f", data(after), after.size(),
                                       "f", &options));
  return std::unique_ptr<git_patch, FreePatch>{patch};
}

// libgit2 knows neither the modes nor the name, so only what follows its header is used.
void add_part(Change& change, const Side& before, const Side& after, Detail detail) {
  const auto made = make_patch(before.content, after.content,
                               detail == Detail::patch ? GIT_DIFF_SHOW_BINARY : GIT_DIFF_NORMAL, 3);
  auto* const patch = made.get();

  std::size_t added = 0;
  std::size_t removed = 0;
  must(LIBGIT2(git_patch_line_stats)(nullptr, &added, &removed, patch));
  change.added_lines += added;
  change.removed_lines += removed;
  change.binary |= (LIBGIT2(git_patch_get_delta)(patch)->flags & GIT_DIFF_FLAG_BINARY) != 0;
  if (detail != Detail::patch) return;

  git_buf buffer{};
  const Rollback free_buffer{[&buffer] { LIBGIT2(git_buf_dispose)(&buffer); }};
  must(LIBGIT2(git_patch_to_buf)(&buffer, patch));
  const std::string_view text{buffer.ptr, buffer.size};
  const auto hunks = text.find("\n@@ ");
  const auto body = std::min(hunks, text.find("\nGIT binary patch\n"));
  change.patch += header(change.path, before.version, after.version);
  if (body == std::string_view::npos || before.version.id == after.version.id) return;
  if (body == hunks) {
    change.patch += "--- " + file_line("a/", change.path, before.version) + "+++ " +
                    file_line("b/", change.path, after.version);
  }
  change.patch += text.substr(body + 1);
}

}  // namespace

std::string blob_id(std::string_view content) {
  git_oid id;
  must(LIBGIT2(git_odb_hash)(&id, content.data(), content.size(), GIT_OBJECT_BLOB));
  return hex_of(id);
}

std::string blob_id_of_file(int file) {
  git_oid id;
  must(LIBGIT2(git_odb_hashfile)(&id, path_of(file).c_str(), GIT_OBJECT_BLOB));
  return hex_of(id);
}

std::vector<Hunk> hunks_between(std::string_view before, std::string_view after) {
  const auto patch = make_patch(before, after, GIT_DIFF_FORCE_TEXT, 0);
  // Git counts from one, and gives an empty range the number of the line before it.
  const auto start = [](int line, int count) {
    return static_cast<std::size_t>(count == 0 ? line : line - 1);
  };
  std::vector<Hunk> hunks(LIBGIT2(git_patch_num_hunks)(patch.get()));
  for (std::size_t index = 0; index < hunks.size(); ++index) {
    const git_diff_hunk* hunk = nullptr;
    must(LIBGIT2(git_patch_get_hunk)(&hunk, nullptr, patch.get(), index));
    hunks[index] = {start(hunk->old_start, hunk->old_lines), static_cast<std::size_t>(hunk->old_lines),
                    start(hunk->new_start, hunk->new_lines), static_cast<std::size_t>(hunk->new_lines)};
  }
  return hunks;
}

std::string rename_patch(const std::string& from, const std::string& to) {
  return "diff --git " + quoted("a/" + from) + " " + quoted("b/" + to) +
         "\nsimilarity index 100%\nrename from " + quoted(from) + "\nrename to " + quoted(to) + "\n";
}

void add_detail(Change& change, const Side& before, const Side& after, Detail detail) {
  const bool changes_type = (before.version.mode == Version::link) != (after.version.mode == Version::link);
  if (before.version && after.version && changes_type) {
    add_part(change, before, {}, detail);
    add_part(change, {}, after, detail);
  } else {
    add_part(change, before, after, detail);
  }
}

}  // namespace sandboxctl::workspace
