#include "backend/local/helper.h"

#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "backend/local/user_namespace.h"
#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "wire/replies.h"

namespace sandboxctl::backend::local {
namespace {

// A runtime acts on some variables, such as NOTIFY_SOCKET, so it gets none of the caller's. systemd-run needs
// the second one.
std::vector<std::string> helper_environment(bool is_wrapped) {
  std::vector<std::string> env{std::string{"PATH="} + default_search_path};
  if (is_wrapped) env.push_back("XDG_RUNTIME_DIR=/run/user/" + std::to_string(::geteuid()));
  return env;
}

}  // namespace

std::string host_architecture() {
  utsname names{};
  ::uname(&names);
  return provision::architecture_of("linux/" + std::string{names.machine});
}

Helper::Helper(const std::filesystem::path& program, HelperCall call) {
  if (::access(program.c_str(), X_OK) < 0)
    replace_file_durably(program, provision::static_server(host_architecture()), 0700);
  call.job.enters_user_namespace = is_rootless();
  const auto job = make_memory_file();
  write_all(job.get(), encode(call.job), "the helper's job");
  auto [ours, theirs] = call.entries ? make_socket_pair() : std::pair<UniqueFd, UniqueFd>{};
  std::vector descriptors{theirs ? theirs.get() : call.input, call.output, errors_.get(), job.get()};
  if (is_rootless())
    descriptors.push_back(call.user_namespace >= 0 ? call.user_namespace : own_user_namespace());
  std::ranges::copy(call.held, std::back_inserter(descriptors));

  auto argv = call.wrapper;
  argv.insert(argv.end(), {program, "host-job"});
  pid_ =
      spawn_program({.argv = std::move(argv), .env = helper_environment(!call.wrapper.empty())}, descriptors);
  theirs.reset();
  if (ours) send_entries(ours.get(), call);
}

Helper::~Helper() {
  if (pid_ != 0) std::thread{[pid = pid_] { TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0)); }}.detach();
}

// After a failure the helper has ended, so that it no longer writes to what the caller will remove.
void Helper::send_entries(int socket, const HelperCall& call) try {
  const auto send = [&](std::string_view bytes) {
    if (send_all(socket, bytes)) return;
    finish();
    fail(ErrorCode::internal, "the helper stopped reading");
  };
  call.entries(layer::encode_entries(send));
  layer::encode_end(send);
} catch (...) {
  ::shutdown(socket, SHUT_RDWR);
  if (pid_ != 0) wait_for_program(std::exchange(pid_, 0));
  throw;
}

int Helper::wait() {
  const int status = wait_for_program(std::exchange(pid_, 0));
  const auto said = status != 0 ? read_from_start(errors_.get(), 64 * KiB) : "";
  if (said.empty()) return status;
  if (!said.starts_with('{'))
    fail(ErrorCode::engine_error, "the engine's helper failed: " + printable(trim(said)),
         "run: sandboxctl doctor");
  const auto error = wire::decode_error(said);
  fail(error.code(), error.what(), error.hint());
}

void Helper::finish() {
  if (const int status = wait(); status != 0)
    fail(ErrorCode::engine_error, "the engine's helper ended with status " + std::to_string(status),
         "try again");
}

}  // namespace sandboxctl::backend::local
