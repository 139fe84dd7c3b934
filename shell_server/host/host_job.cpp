#include "host/host_job.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <optional>
#include <thread>

#include "base/atomic_file.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "host/mounts.h"
#include "host/pasta.h"
#include "layer/copy.h"
#include "layer/writer.h"
#include "network/group_network.h"
#include "run/spawn.h"
#include "tree/walker.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

// The caller's other groups stay, since the way to a mount may need one. The runtime drops them.
void become_root_of_user_namespace() {
  check(::setns(wire::user_namespace_fd, CLONE_NEWUSER), "enter the user namespace");
  ::close(wire::user_namespace_fd);
  check(::setresgid(0, 0, 0), "become root in the user namespace");
  check(::setresuid(0, 0, 0), "become root in the user namespace");
  // A change of ids closes /proc/self to the process itself.
  ::prctl(PR_SET_DUMPABLE, 1);
}

void unpack_stdin(const std::string& folder) {
  layer::Writer writer{folder};
  layer::decode_entries([](std::span<char> buffer) { return read_or_fail(STDIN_FILENO, buffer); },
                        std::bind_front(&layer::Writer::add, &writer));
  writer.finish();
}

std::uint64_t size_of_tree(const std::string& path) {
  std::uint64_t bytes = 0;
  tree::Walker walker{open_file("/", O_PATH).get(), path};
  while (const auto found = walker.next()) bytes += found->entry.size;
  return bytes;
}

// The caller must be able to read what the helper notes, and may not be root.
constexpr mode_t mode_for_caller = 0644;

void write_delta(const wire::LayerDelta& job) {
  const auto delta = layer::copy_changes(open_file(job.upper, O_RDONLY | O_DIRECTORY).get(), job.to,
                                         read_whole_file(job.earlier_stamps).value_or(""), job.merged);
  write_all(open_file(job.stamps, O_WRONLY | O_CREAT, mode_for_caller).get(), delta.stamps, "the checkpoint");
  write_all(open_file(job.size, O_WRONLY | O_CREAT, mode_for_caller).get(), std::to_string(delta.bytes),
            "the checkpoint");
}

// Nobody waits for this helper, so it outlasts the caller's terminal and gives way to other work.
void await_end(pid_t process) {
  ::setsid();
  ::setpriority(PRIO_PROCESS, 0, 19);
  if (const auto watch = open_process(process)) {
    pollfd ended{watch.get(), POLLIN, 0};
    ::poll(&ended, 1, Deadline{std::chrono::minutes{10}}.poll_timeout());
  }
  // The end of the held namespaces flushes the disk, which would slow the start of the next container.
  std::this_thread::sleep_for(std::chrono::milliseconds{30});
  ::close_range(wire::user_namespace_fd, UINT_MAX, 0);
}

void work_on_files(const wire::HostJob& job) {
  if (!job.unpack_into.empty()) unpack_stdin(job.unpack_into);
  for (const auto& [root, path, to] : job.copies) {
    if (const auto from = layer::open_in_root(open_file(root, O_PATH).get(), path, O_RDONLY | O_DIRECTORY))
      layer::copy_tree(from.get(), to);
  }
  if (!job.delta.upper.empty()) write_delta(job.delta);
  if (!job.measured.empty())
    write_all(STDOUT_FILENO, std::to_string(size_of_tree(job.measured)), "the output");
  if (job.awaited != 0) await_end(job.awaited);
  for (const auto& cgroup : job.removed_cgroups) remove_cgroup(cgroup);
  for (const auto& path : job.removed)
    remove_tree_at(open_file(parent_path(path), O_PATH).get(), last_name(path));
}

void link_networks(const wire::HostJob& job) {
  for (unsigned network = 0; network < job.links.size(); ++network) {
    const auto& members = job.links[network];
    for (const auto member : members) {
      const auto space = open_file("/proc/" + std::to_string(job.linked.at(member)) + "/ns/net", O_RDONLY);
      check(::setns(space.get(), CLONE_NEWNET), "enter a sandbox's network");
      if (member != members.back()) {
        join_group(network, member, job.linked.at(members.back()));
      } else {
        bridge_group(network, members);
      }
    }
  }
}

// A move of a whole process waits for an RCU grace period, which takes as long as all the rest of a start. A
// thread that moves itself does not.
void enter_cgroups(const std::vector<std::string>& cgroups) {
  for (const auto& cgroup : cgroups) write_all(open_file(cgroup + "/tasks", O_WRONLY).get(), "0", cgroup);
}

pid_t note_process(const std::string& bundle) {
  const auto text = read_whole_file(bundle + "/" + wire::pid_file_name).value_or("");
  const auto pid = parse_integer<pid_t>(trim(text)).value_or(0);
  const auto folder = open_file(bundle, O_PATH);
  // This is not replace_file(), which would send the disk a note that no reboot needs.
  AtomicFile note{folder.get(), wire::process_file_name, bundle, mode_for_caller};
  note.write(std::to_string(pid) + " " + process_identity(pid));
  note.publish();
  return pid;
}

// The container becomes our child only when the last process of the runtime has ended.
int wait_for_orphan(pid_t orphan) {
  while (true) {
    siginfo_t ended{};
    check(TEMP_FAILURE_RETRY(::waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT)), "wait for the container");
    const int status = wait_for_program(ended.si_pid);
    if (ended.si_pid == orphan) return status;
  }
}

// A sandbox that inherited real-time priority could starve the host, and no limit on its CPUs would hold.
void drop_real_time_priority() {
  const sched_param ordinary{};
  if (const int policy = ::sched_getscheduler(0); policy == SCHED_FIFO || policy == SCHED_RR)
    check(::sched_setscheduler(0, SCHED_OTHER, &ordinary), "give up real-time priority");
}

int start_container(const wire::HostJob& job, const std::optional<Pasta>& pasta) {
  if (pasta) pasta->mount_namespace_at(job.bundle + "/" + wire::network_file_name);
  enter_cgroups(job.cgroups);
  if (job.waits_for_container) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int input = pasta ? pasta->keep_alive() : -1;
  const auto runtime =
      spawn_program({.argv = job.runtime, .env = own_environment()}, {input, STDOUT_FILENO, STDOUT_FILENO});
  if (const int status = wait_for_program(runtime); status != 0)
    fail(ErrorCode::start_failed,
         last_name(job.runtime.front()) + " exited with status " + std::to_string(status));
  const auto container = note_process(job.bundle);
  if (const auto filter = read_whole_file(job.compiled_filter))
    replace_file_durably(job.cached_filter, *filter, mode_for_caller);
  if (pasta) pasta->wait_until_ready();
  return job.waits_for_container ? wait_for_orphan(container) : EXIT_SUCCESS;
}

}  // namespace

int run_host_job() try {
  const auto job = wire::decode_host_job(read_from_start(UniqueFd{wire::host_job_fd}.get()));
  ::umask(022);
  allow_many_descriptors();
  drop_real_time_priority();
  if (job.enters_user_namespace) become_root_of_user_namespace();
  for (const auto& path : job.given_to_root) check(::lchown(path.c_str(), 0, 0), "give root " + path);
  // This comes before the mounts, so that its processes hold none of them.
  std::optional<Pasta> pasta;
  if (!job.pasta.empty()) pasta.emplace(job);
  if (!job.overlays.empty() || !job.runtime.empty()) make_mounts(job);
  work_on_files(job);
  link_networks(job);
  if (job.runtime.empty()) return EXIT_SUCCESS;
  if (!job.bundle.empty()) return start_container(job, pasta);
  enter_cgroups(job.cgroups);
  execute(job.runtime.front(), job.runtime);
} catch (const std::exception&) {
  write_all(STDERR_FILENO, wire::encode(current_error()), "the error");
  return EXIT_FAILURE;
}

}  // namespace sandboxctl::server
