#include "backend/local/user_namespace.h"

#include <linux/capability.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

using Words = std::vector<std::string>;

[[noreturn]] void deny(const std::string& cause, const std::string& cure) {
  fail(ErrorCode::engine_permission_denied, "the local engine cannot run here: " + cause, cure);
}

[[noreturn]] void deny_in_container(const std::string& what) {
  deny("this process may not make " + what + ", as in a container with the default settings",
       "run sandboxctl on the host, or start this container with --privileged and a volume for the store");
}

bool is_set_to(const std::string& setting, std::string_view value) {
  return trim(read_whole_file("/proc/" + setting).value_or("")) == value;
}

Words names_of_caller() {
  Words names{std::to_string(::geteuid())};
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr) names.emplace_back(entry.pw_name);
  return names;
}

struct IdMaps {
  Words users, groups;
};

const IdMaps& own_id_maps() {
  static const auto maps = [] {
    const auto names = names_of_caller();
    IdMaps found{map_ids(::geteuid(), names, read_whole_file("/etc/subuid").value_or("")),
                 map_ids(::getegid(), names, read_whole_file("/etc/subgid").value_or(""))};
    if (!found.users.empty() && !found.groups.empty()) return found;
    deny("you have no subordinate ids in /etc/subuid and /etc/subgid",
         "give yourself a range that nobody else has there, for example: sudo usermod --add-subuids "
         "1000000-1065535 --add-subgids 1000000-1065535 " +
             names.back());
  }();
  return maps;
}

// The two programs run at once, since each takes as long as a tenth of a start.
void write_id_maps(pid_t process) {
  const auto start = [&](const std::string& name, Words argv, int errors) {
    const auto program = find_installed(name);
    if (!program) deny(name + " is not installed", "run: sudo apt-get install uidmap");
    argv.insert(argv.begin(), {*program, std::to_string(process)});
    return spawn_program({.argv = std::move(argv)}, {-1, errors, errors});
  };
  const auto errors = make_memory_file();
  const auto for_users = start("newuidmap", own_id_maps().users, errors.get());
  const auto for_groups = start("newgidmap", own_id_maps().groups, errors.get());
  if (wait_for_program(for_users) + wait_for_program(for_groups) == 0) return;
  deny("your subordinate ids cannot be mapped: " + printable(trim(read_from_start(errors.get()))),
       "run with your primary group, outside any container or service that forbids new privileges");
}

UniqueFd make_own_user_namespace() {
  if (is_set_to("sys/kernel/apparmor_restrict_unprivileged_userns", "1") &&
      is_set_to("self/attr/current", "unconfined")) {
    deny("AppArmor keeps this program from using user namespaces",
         "install sandboxctl's .deb, which has a profile for it, and run any other program that starts "
         "sandboxes as 'aa-exec -p sandboxctl PROGRAM'");
  }
  try {
    return make_user_namespace(write_id_maps);
  } catch (const FileError& error) {
    if (error.code() == ErrorCode::no_space) {
      deny("the kernel allows no more user namespaces", "run: sudo sysctl -w user.max_user_namespaces=15000");
    }
    if (is_set_to("sys/kernel/unprivileged_userns_clone", "0")) {
      deny("the kernel lets only root make user namespaces",
           "run: sudo sysctl -w kernel.unprivileged_userns_clone=1");
    }
    if (error.code() == ErrorCode::permission_denied) deny_in_container("a user namespace");
    throw;
  }
}

}  // namespace

bool is_rootless() { return ::geteuid() != 0; }

bool is_root_of_host() {
  static const bool maps_all_ids = contains(read_whole_file("/proc/self/uid_map").value_or(""), "4294967295");
  return maps_all_ids && !is_rootless();
}

Words map_ids(std::uint32_t own_id, const Words& owners, std::string_view subordinate_ids) {
  Words map;
  const auto add = [&](std::uint32_t inside, std::uint32_t outside, std::uint32_t count) {
    map.insert(map.end(), {std::to_string(inside), std::to_string(outside), std::to_string(count)});
  };
  std::uint32_t next = 0;
  for (const auto line : split(subordinate_ids, '\n')) {
    const auto fields = split(trim(line), ':');
    if (fields.size() != 3 || std::ranges::count(owners, fields[0]) == 0) continue;
    auto first = parse_integer<std::uint32_t>(fields[1]).value_or(0);
    auto left = first > 0 ? parse_integer<std::uint32_t>(fields[2]).value_or(0) : 0;
    while (left > 0) {
      if (next == own_id) ++next;
      const auto count = next < own_id ? std::min(left, own_id - next) : left;
      add(next, first, count);
      next += count;
      first += count;
      left -= count;
    }
  }
  if (!map.empty()) add(own_id, own_id, 1);
  return map;
}

const std::string& describe_id_mapping() {
  static const auto text =
      is_rootless() ? join(own_id_maps().users, " ") + "; " + join(own_id_maps().groups, " ") : "root";
  return text;
}

int own_user_namespace() {
  static const int user_namespace = make_own_user_namespace().release();
  return user_namespace;
}

void require_privileges() {
  if (is_rootless()) {
    own_user_namespace();
    return;
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  ::syscall(SYS_capget, &header, sets.data());
  if ((sets[0].effective & (1U << unsigned{CAP_SYS_ADMIN})) == 0) deny_in_container("mounts");
}

}  // namespace sandboxctl::backend::local
