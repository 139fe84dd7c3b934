#include "run/tree_worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <unordered_set>

#include "base/mapped_writes.h"
#include "base/text.h"
#include "loop/event_loop.h"
#include "run/worker.h"
#include "system/path_walk.h"
#include "tree/unpacker.h"
#include "wire/config.h"

namespace sandboxctl::server {
namespace {

Location locate_safely(const std::string& path, WalkRules rules, const Account& agent) {
  try {
    rules.suspect = &agent;
    return locate(path, rules);
  } catch (const std::system_error& error) {
    if (error.code().value() != suspect_link) throw;
  }
  become(agent);
  rules.suspect = nullptr;
  return locate(path, rules);
}

std::unordered_set<std::string> read_selection() {
  std::string text;
  read_to_end(STDIN_FILENO, [&](std::string_view bytes) { text += bytes; });
  std::unordered_set<std::string> paths;
  for (const auto chosen : split(text, '\0')) {
    for (std::string path{chosen}; paths.insert(path).second;) path = parent_path(path);
  }
  return paths;
}

void pack(const PackTask& task, const Account& agent) {
  tree::WalkOptions options{.as_layer = task.as_layer, .one_mount = task.one_mount};
  if (task.is_selective) {
    options.wants = [paths = read_selection()](const std::string& path) { return paths.contains(path); };
  }
  const auto top = locate_safely(task.path, {.follow_last_link = task.follow_link}, agent);
  if (!status_at(top.folder.get(), top.name)) throw std::system_error{ENOENT, std::generic_category()};
  tree::Packer packer{{top.folder.get(), top.name, std::move(options)}, task.contents};
  // An overlay hides a file's mappings and pages, so only its upper layer can expose them.
  const UniqueFd upper{::open(wire::upper_layer_path(task.path).c_str(), O_PATH)};
  packer.before_read = [&](int file, const std::string& path) {
    if (!task.is_frozen) return;
    const UniqueFd real{upper ? ::openat(upper.get(), path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : -1};
    expose_mapped_writes(real ? real.get() : file);
  };
  const auto buffer = read_buffer();
  while (const auto count = packer.read(buffer))
    write_all(STDOUT_FILENO, {buffer.data(), count}, "the reply");
}

void unpack(const UnpackTask& task, const Account& agent) {
  auto top = locate_safely(task.path, {.make_parents = task.mirror}, agent);
  tree::UnpackRules rules{.mirror = task.mirror};
  if (!task.keep_owners) rules.owner = {agent.uid, agent.gid};
  tree::Unpacker unpacker{{std::move(top.folder), top.name, task.inner_name, task.path.ends_with('/')},
                          rules};
  tree::Decoder decoder{unpacker, tree::Contents::included};
  read_to_end(STDIN_FILENO, [&](std::string_view bytes) { decoder.feed(bytes); });
  decoder.finish();
  unpacker.finish();
}

}  // namespace

int run_pack_task(const PackTask& task, const Account& agent) {
  return run_worker("read " + in_quotes(task.path), [&] { pack(task, agent); });
}

int run_unpack_task(const UnpackTask& task, const Account& agent) {
  // A larger pipe saves most of the switches between this process and the server.
  ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 * MiB);
  return run_worker("write " + in_quotes(task.path), [&] { unpack(task, agent); });
}

}  // namespace sandboxctl::server
