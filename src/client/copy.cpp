#include "client/copy.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/text.h"
#include "client/trees.h"
#include "tree/unpacker.h"

namespace sandboxctl::client {
namespace {

namespace fs = std::filesystem;

std::string without_final_slashes(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

// What a source is called inside a folder that exists. Empty for `dir/.`, which means what it holds.
std::string inner_name(const std::string& source) {
  const auto name = last_name(without_final_slashes(source));
  return name == "." || name == ".." ? "" : name;
}

// A final slash asks for the folder, also where a link leads to it.
std::string as_source(const std::string& path) { return path.ends_with('/') ? path + "." : path; }

struct Place {
  UniqueFd folder;
  std::string name;
};

Place open_parent(const fs::path& path) {
  return {open_file(path.parent_path(), O_PATH | O_DIRECTORY), path.has_filename() ? path.filename() : "."};
}

void require_paths(const fs::path& host, const std::string& guest) {
  if (host.empty() || guest.empty()) fail(ErrorCode::invalid_argument, "a path is empty", "name both ends");
}

std::uint64_t content_size(tree::Walker walker) {
  std::uint64_t total = 0;
  while (const auto found = walker.next()) total += found->entry.size;
  return total;
}

}  // namespace

void copy_in(Client& client, const fs::path& host, const std::string& guest, const CopyOptions& options) {
  require_paths(host, guest);
  std::error_code error;
  const auto path = options.follow_link ? fs::canonical(host, error) : fs::absolute(as_source(host));
  if (error) fail_errno("read " + in_quotes(host.string()), error.value());
  const auto source = open_parent(path);
  const auto walk = [&] { return tree::Walker{source.folder.get(), source.name}; };

  const auto total = options.on_progress ? content_size(walk()) : 0;
  tree::Packer packer{walk(), tree::Contents::included};
  write_tree(client, {.path = guest, .inner_name = inner_name(host), .stop = options.stop}, [&](auto buffer) {
    const auto count = packer.read(buffer);
    if (options.on_progress) options.on_progress(packer.bytes_read(), total);
    return count;
  });
}

void copy_out(Client& client, const std::string& guest, const fs::path& host, const CopyOptions& options) {
  require_paths(host, guest);
  // The links in the path that the user gave are the user's own.
  std::error_code error;
  const auto path = fs::weakly_canonical(fs::absolute(without_final_slashes(host)), error);
  if (error) fail_errno("write " + in_quotes(host.string()), error.value());
  auto place = open_parent(path);
  tree::Unpacker unpacker{{std::move(place.folder), place.name,
                           inner_name(guest == "~" || guest == "~/" ? "." : guest), !host.has_filename()},
                          {.confine_links = true}};

  const TreeQuery query{.path = as_source(guest),
                        .follow_link = options.follow_link,
                        .max_bytes = options.max_size,
                        .stop = options.stop};
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  if (options.on_progress) {
    for (const auto& entry : list_tree(client, query)) total += entry.size;
  }
  read_tree(client, query, unpacker, [&](std::string_view bytes) {
    done = std::min(done + bytes.size(), total);
    if (options.on_progress) options.on_progress(done, total);
  });
  unpacker.finish();
}

}  // namespace sandboxctl::client
