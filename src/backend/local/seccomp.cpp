#include "backend/local/seccomp.h"

#include <sched.h>
#include <sys/personality.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <set>

#include "backend/local/helper.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

using wire::Json;

// These act only on the container's own files, memory, processes and sockets. A runtime passes over the names
// that an architecture lacks.
constexpr std::array<std::string_view, 9> always_allowed{
    // These work on files by name.
    "access chdir chmod chown chown32 creat faccessat faccessat2 fchmodat fchmodat2 fchownat fstatat64 "
    "futimesat "
    "getcwd getxattr getxattrat lchown lchown32 lgetxattr link linkat listxattr listxattrat llistxattr "
    "lremovexattr "
    "lsetxattr lstat lstat64 mkdir mkdirat mknod mknodat name_to_handle_at newfstatat open openat openat2 "
    "readlink "
    "readlinkat removexattr removexattrat rename renameat renameat2 rmdir setxattr setxattrat stat stat64 "
    "statfs "
    "statfs64 statx symlink symlinkat truncate truncate64 umask unlink unlinkat utime utimensat "
    "utimensat_time64 "
    "utimes",
    // These work on open files.
    "_llseek arm_fadvise64_64 arm_sync_file_range cachestat close close_range copy_file_range dup dup2 dup3 "
    "fadvise64 fadvise64_64 fallocate fchdir fchmod fchown fchown32 fcntl fcntl64 fdatasync fgetxattr "
    "flistxattr "
    "flock fremovexattr fsetxattr fstat fstat64 fstatfs fstatfs64 fsync ftruncate ftruncate64 getdents "
    "getdents64 "
    "ioctl lseek pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readv sendfile "
    "sendfile64 splice sync sync_file_range sync_file_range2 syncfs tee vmsplice write writev",
    // These wait for events.
    "_newselect epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "fanotify_mark futex futex_requeue futex_time64 futex_wait futex_waitv futex_wake inotify_add_watch "
    "inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents "
    "io_pgetevents_time64 io_setup io_submit poll ppoll ppoll_time64 pselect6 pselect6_time64 select",
    // These work on memory.
    "brk cacheflush madvise map_shadow_stack membarrier memfd_create memfd_secret mincore mlock mlock2 "
    "mlockall "
    "mmap mmap2 mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    "remap_file_pages",
    // These work on processes and threads.
    "arch_prctl breakpoint execve execveat exit exit_group fork get_robust_list get_thread_area getcpu "
    "getpgid "
    "getpgrp getpid getppid getpriority getrandom getrlimit getrusage getsid gettid ioprio_get ioprio_set "
    "landlock_add_rule landlock_create_ruleset landlock_restrict_self modify_ldt pidfd_open prctl prlimit64 "
    "process_mrelease process_vm_readv process_vm_writev ptrace restart_syscall rseq sched_get_priority_max "
    "sched_get_priority_min sched_getaffinity sched_getattr sched_getparam sched_getscheduler "
    "sched_rr_get_interval sched_rr_get_interval_time64 sched_setaffinity sched_setattr sched_setparam "
    "sched_setscheduler sched_yield seccomp set_robust_list set_thread_area set_tid_address set_tls setpgid "
    "setpriority setrlimit setsid sysinfo times ugetrlimit uname vfork wait4 waitid waitpid",
    // These read and change a process's ids.
    "capget capset getegid getegid32 geteuid geteuid32 getgid getgid32 getgroups getgroups32 getresgid "
    "getresgid32 getresuid getresuid32 getuid getuid32 setfsgid setfsgid32 setfsuid setfsuid32 setgid "
    "setgid32 "
    "setgroups setgroups32 setregid setregid32 setresgid setresgid32 setresuid setresuid32 setreuid "
    "setreuid32 "
    "setuid setuid32",
    // These are for signals, clocks and timers.
    "adjtimex alarm clock_adjtime clock_adjtime64 clock_getres clock_getres_time64 clock_gettime "
    "clock_gettime64 "
    "clock_nanosleep clock_nanosleep_time64 getitimer gettimeofday kill nanosleep pause pidfd_send_signal "
    "rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait "
    "rt_sigtimedwait_time64 rt_tgsigqueueinfo setitimer sigaltstack signalfd signalfd4 sigprocmask sigreturn "
    "tgkill time timer_create timer_delete timer_getoverrun timer_gettime timer_gettime64 timer_settime "
    "timer_settime64 timerfd_create timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64 "
    "tkill",
    // These work on sockets.
    "accept accept4 bind connect getpeername getsockname getsockopt listen recv recvfrom recvmmsg "
    "recvmmsg_time64 recvmsg send sendmmsg sendmsg sendto setsockopt shutdown socketcall socketpair",
    // These stay within the container's IPC namespace.
    "ipc mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedreceive_time64 mq_timedsend "
    "mq_timedsend_time64 "
    "mq_unlink msgctl msgget msgrcv msgsnd semctl semget semop semtimedop semtimedop_time64 shmat shmctl "
    "shmdt "
    "shmget"};

// No capability opens the last group, which is listed so that it fails as forbidden and not as unknown.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> allowed_by_capability{{
    {"BPF", "bpf"},
    {"DAC_READ_SEARCH", "open_by_handle_at"},
    {"PERFMON", "perf_event_open"},
    {"SYSLOG", "syslog"},
    {"SYS_ADMIN",
     "bpf fanotify_init fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree "
     "perf_event_open "
     "quotactl quotactl_fd setdomainname sethostname setns syslog umount umount2 unshare"},
    {"SYS_BOOT", "reboot"},
    {"SYS_CHROOT", "chroot"},
    {"SYS_MODULE", "delete_module finit_module init_module"},
    {"SYS_NICE", "get_mempolicy mbind set_mempolicy set_mempolicy_home_node"},
    {"SYS_PACCT", "acct"},
    {"SYS_PTRACE", "kcmp pidfd_getfd process_madvise"},
    {"SYS_RAWIO", "ioperm iopl"},
    {"SYS_TIME", "clock_settime clock_settime64 settimeofday stime"},
    {"SYS_TTY_CONFIG", "vhangup"},
    {"",
     "add_key io_uring_enter io_uring_register io_uring_setup kexec_file_load kexec_load keyctl "
     "migrate_pages "
     "move_pages pivot_root request_key swapoff swapon userfaultfd"},
}};

Json allow_calls(const Json& names) { return {{"names", names}, {"action", "SCMP_ACT_ALLOW"}}; }

Json forbid_calls(const Json& names) {
  return {{"names", names}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", EPERM}};
}

Json if_first_argument(Json rule, const char* comparison, std::uint64_t value, std::uint64_t masked = 0) {
  rule["args"].push_back({{"index", 0}, {"op", comparison}, {"value", value}, {"valueTwo", masked}});
  return rule;
}

// A filter cannot read the flags of clone3, so that call is unknown, and programs fall back on clone.
void add_clone_rules(Json& rules, bool may_make_namespaces) {
  if (may_make_namespaces) return rules.push_back(allow_calls(Json::array({"clone", "clone3"})));
  const auto clone = Json::array({"clone"});
  std::uint64_t namespaces = 0;
  for (const std::uint64_t flag : {CLONE_NEWNS, CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWUSER,
                                   CLONE_NEWPID, CLONE_NEWNET}) {
    rules.push_back(if_first_argument(forbid_calls(clone), "SCMP_CMP_MASKED_EQ", flag, flag));
    namespaces |= flag;
  }
  rules.push_back(if_first_argument(allow_calls(clone), "SCMP_CMP_MASKED_EQ", namespaces, 0));
}

// AF_ALG opens the kernel's ciphers, and AF_VSOCK reaches a virtual machine's host past any network
// namespace.
void add_socket_rules(Json& rules) {
  const auto socket = Json::array({"socket"});
  rules.push_back(if_first_argument(allow_calls(socket), "SCMP_CMP_LT", AF_ALG));
  for (const unsigned family : {AF_ALG, AF_VSOCK})
    rules.push_back(if_first_argument(forbid_calls(socket), "SCMP_CMP_EQ", family));
}

// The last value only reads the setting.
void add_personality_rules(Json& rules) {
  for (const unsigned persona : std::initializer_list<unsigned>{PER_LINUX, PER_LINUX32, UNAME26,
                                                                unsigned{UNAME26} | PER_LINUX32, UINT32_MAX})
    rules.push_back(if_first_argument(allow_calls(Json::array({"personality"})), "SCMP_CMP_EQ", persona));
}

}  // namespace

Json seccomp_profile(const std::vector<std::string>& capabilities) {
  const auto has = [&](std::string_view capability) {
    return std::ranges::count(capabilities, capability) > 0;
  };
  std::set<std::string_view> allowed;
  std::set<std::string_view> forbidden;
  const auto add = [](std::set<std::string_view>& set, std::string_view names) {
    std::ranges::copy(split(names, ' '), std::inserter(set, set.end()));
  };
  for (const auto names : always_allowed) add(allowed, names);
  for (const auto& [capability, names] : allowed_by_capability)
    add(has(capability) ? allowed : forbidden, names);
  std::erase_if(forbidden, [&](std::string_view name) { return allowed.contains(name); });

  auto rules = Json::array({allow_calls(allowed), forbid_calls(forbidden)});
  add_clone_rules(rules, has("SYS_ADMIN"));
  add_socket_rules(rules);
  add_personality_rules(rules);
  // A call that is newer than this list fails as it would on an older kernel, which programs expect.
  return {
      {"defaultAction", "SCMP_ACT_ERRNO"},
      {"defaultErrnoRet", ENOSYS},
      {"architectures", host_architecture() == "amd64" ? Json::array({"SCMP_ARCH_X86_64", "SCMP_ARCH_X86"})
                                                       : Json::array({"SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"})},
      {"syscalls", std::move(rules)}};
}

}  // namespace sandboxctl::backend::local
