#include "backend/local/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>

#include "backend/local/user_namespace.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/text.h"
#include "provision/payload.h"
#include "state/background_removal.h"
#include "wire/json.h"

namespace sandboxctl::backend::local {
namespace {

constexpr int store_format = 1;
constexpr auto description_file = "store.json";
constexpr auto another_store =
    "name a folder on a local disk with --engine local:///PATH, or in SANDBOXCTL_ENGINE";

void require_fit_file_system(const fs::path& store) {
  struct statfs system{};
  check(::statfs(store.c_str(), &system), "look at " + store.string());
  auto kind = unfit_file_system(system.f_type);
  if ((system.f_flags & (ST_NOEXEC | ST_RDONLY)) != 0) kind = "a mount that is read-only or noexec";
  if (kind.empty()) return;
  fail(ErrorCode::engine_unreachable,
       "the store " + store.string() + " is on " + std::string{kind} +
           ", which cannot hold a container's files",
       another_store);
}

// The caller's own files in a store would be taken for abandoned ones.
void require_empty(const fs::path& store) {
  if (names_in(store).empty()) return;
  fail(ErrorCode::engine_unreachable, store.string() + " has other files, and is not a store",
       "name a new or empty folder with --engine local:///PATH");
}

// Gives the id mapping that the store was made with, or nothing if it has not been made.
std::optional<std::string> read_description(const fs::path& store) {
  const auto text = read_whole_file(store / description_file);
  if (!text) return std::nullopt;
  const auto json = wire::parse_json(*text, ErrorCode::engine_error);
  wire::Fields fields{json, ErrorCode::engine_error};
  if (fields.integer("format") == store_format) return fields.text("ids");
  fail(ErrorCode::unsupported,
       "the store " + store.string() + " is of a newer format than this sandboxctl knows",
       "use a newer sandboxctl");
}

UninheritedFd make_locked_folder(const Store& store, const fs::path& path, const std::stop_token& stop) {
  while (true) {
    const bool is_new = ::mkdir(path.c_str(), 0700) == 0;
    if (!is_new && errno != EEXIST) fail_errno("make " + path.string());
    auto lock = lock_folder(path, LOCK_EX | LOCK_NB);
    if (lock && is_new) return lock;
    if (lock) store.remove({path});
    if (!lock) pause_for(std::chrono::milliseconds{10}, stop);
    throw_if_cancelled(stop);
  }
}

}  // namespace

std::string_view unfit_file_system(std::int64_t type) {
  constexpr std::array<std::pair<std::uint32_t, std::string_view>, 10> unfit{{{0x6969, "NFS"},
                                                                              {0xFF534D42, "SMB"},
                                                                              {0xFE534D42, "SMB"},
                                                                              {0x0BD00BD0, "Lustre"},
                                                                              {0x47504653, "GPFS"},
                                                                              {0x00C36400, "CephFS"},
                                                                              {0x01021997, "9P"},
                                                                              {0xF15F, "eCryptfs"},
                                                                              {0x65735546, "FUSE"},
                                                                              {0x794C7630, "an overlay"}}};
  for (const auto& [magic, name] : unfit) {
    if (magic == static_cast<std::uint32_t>(type)) return name;
  }
  return {};
}

UninheritedFd lock_folder(const fs::path& folder, int flags) {
  UninheritedFd lock{open_folder_at(AT_FDCWD, folder)};
  if (lock && TEMP_FAILURE_RETRY(::flock(lock.get(), flags)) == 0) {
    const auto named = status_at(AT_FDCWD, folder);
    if (named && named->st_ino == status_of(lock.get()).st_ino) return lock;
  }
  return UninheritedFd{UniqueFd{}};
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator{folder, missing}) names.push_back(entry.path().filename());
  return names;
}

fs::path Store::operator/(const std::string& part) const {
  // Only a store that does not exist yet counts as empty. provide() says what is wrong with any other.
  const auto is_missing = [&] { return ::access(path_.c_str(), F_OK) < 0 && errno == ENOENT; };
  if (!is_checked_ && !read_description(path_) && !is_missing()) provide();
  is_checked_ = true;
  return path_ / part;
}

void Store::provide() const {
  if (is_provided_) return;
  require_privileges();
  std::error_code told_by_the_next_line;
  fs::create_directories(path_.parent_path(), told_by_the_next_line);
  if ((::mkdir(path_.c_str(), 0700) < 0 && errno != EEXIST) ||
      ::access((path_ / "").c_str(), R_OK | X_OK) < 0) {
    fail(ErrorCode::engine_unreachable,
         "cannot use the store " + path_.string() + ": " + std::generic_category().message(errno),
         "name a folder of your own with --engine local:///PATH, or in SANDBOXCTL_ENGINE");
  }
  require_fit_file_system(path_);
  const auto held = lock();
  const auto ids = read_description(path_);
  if (!ids) {
    require_empty(path_);
    replace_file(path_ / description_file,
                 wire::dump({{"format", store_format}, {"ids", describe_id_mapping()}}));
  } else if (*ids != describe_id_mapping()) {
    fail(ErrorCode::engine_permission_denied,
         "the store " + path_.string() + " was made by another user, or with other subordinate ids",
         "run as that user and with those ranges in /etc/subuid and /etc/subgid, or name another store with "
         "--engine local:///PATH");
  }
  // An image's setuid programs are in these, so no other user may enter them.
  for (const auto* part : {"cache", "containers", "images", "layers", "names", "tmp", "volumes"})
    make_folder(path_ / part);
  is_provided_ = true;
}

UninheritedFd Store::lock() const {
  UninheritedFd folder{open_file(path_, O_RDONLY | O_DIRECTORY)};
  check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock the store");
  return folder;
}

fs::path Store::helper_program() const {
  provide();
  return path_ / "cache" / ("helper-" + std::string{provision::payload_version().substr(0, 16)});
}

std::uint64_t Store::measure(const fs::path& tree) const {
  const auto output = make_memory_file();
  run_helper({.job = {.measured = tree}, .output = output.get()});
  return parse_integer<std::uint64_t>(read_from_start(output.get())).value_or(0);
}

void Store::remove(const std::vector<fs::path>& trees) const {
  if (trees.empty()) return;
  if (is_rootless()) return run_helper({.job = {.removed = {trees.begin(), trees.end()}}});
  for (const auto& tree : trees)
    state::remove_tree_in_background(open_file(tree.parent_path(), O_PATH).get(), tree.filename());
}

fs::path Store::move_out(const fs::path& folder) const {
  auto destination = path_ / "tmp" / folder.filename();
  destination += "." + random_hex(4);
  if (::rename(folder.c_str(), destination.c_str()) == 0) return destination;
  // A full disk may have no room for one more name.
  if (errno != ENOSPC) fail_errno("remove " + folder.string());
  return folder;
}

void Store::remove_abandoned() const {
  for (const auto& name : names_in(*this / "tmp")) {
    if (const auto held = lock_folder(path_ / "tmp" / name, LOCK_EX | LOCK_NB))
      remove({path_ / "tmp" / name});
  }
}

TempFolder::TempFolder(const Store& store, const std::string& name, const std::stop_token& stop)
    : store_(store), path_(store / "tmp" / name), lock_(make_locked_folder(store, path_, stop)) {}

TempFolder::~TempFolder() {
  try {
    if (lock_) store_.remove({path_});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Store::remove_abandoned tries again
  }
}

UninheritedFd TempFolder::move_to(const fs::path& destination) {
  check(::rename(path_.c_str(), destination.c_str()), "make " + destination.string());
  return std::move(lock_);
}

}  // namespace sandboxctl::backend::local
