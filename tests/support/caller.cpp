#include "support/caller.h"

#include <set>
#include <utility>

#include "base/environment.h"
#include "base/text.h"

namespace sandboxctl::test {
namespace {

// Prints a path and a fact about it, each ended by NUL. It shares no code with what is being tested.
constexpr auto survey = R"(
  find . -name .git -prune -o -type l -printf '%p\0link to %l\0' -o -type f -perm -u+x -printf '%p\0executable \0'
  find . -name .git -prune -o -type f -exec md5sum -z {} + | sed -zE 's/^(.{32})  (.*)/\2\x00\1/')";

Tree read_survey(std::string_view text) {
  Tree tree;
  const auto fields = split(text, '\0');
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2)
    tree[std::string{fields[at].substr(2)}] += fields[at + 1];
  return tree;
}

std::string checked_output(const Finished& finished, const std::string& what) {
  if (finished.status != 0) throw std::runtime_error{what + " failed:\n" + finished.out + finished.err};
  return finished.out;
}

}  // namespace

Caller::Caller(const Rig& rig, uid_t id, const std::string& folder)
    : uid(id), home(rig.folder("home")), work(rig.folder("home/" + folder)), rig_(rig) {
  if (const auto engine = variable("DOCKER_HOST")) env.push_back("DOCKER_HOST=" + *engine);
  for (const auto* name : {"SANDBOXCTL_ENGINE", "SANDBOXCTL_RUNTIME"}) {
    if (const auto value = variable(name); value && is_on_local_engine())
      env.push_back(name + ("=" + *value));
  }
  if (uid == ::geteuid()) return;
  const auto number = std::to_string(uid);
  // The build folder may be closed to other users.
  fs::copy_file(std::exchange(binary_, rig.scratch / "sandboxctl"), rig.scratch / "sandboxctl");
  output_of({"chown", "-R", number + ":" + number, home, rig.folder("state")});
  const auto engine_group = output_of({"stat", "-Lc", "%g", "/var/run/docker.sock"});
  credentials_ = {"setpriv", "--reuid", number, "--regid", number, "--groups", engine_group};
}

Words Caller::program(const Words& argv) const {
  return credentials_ +
         Words{"env",
               "-i",
               "-C",
               work,
               "PATH=/usr/bin:/bin",
               "HOME=" + home.string(),
               "SANDBOXCTL_STATE_DIR=" + rig_.state.string(),
               "EMAIL=user@example.invalid",
               "GIT_AUTHOR_NAME=User",
               "GIT_COMMITTER_NAME=User"} +
         env + argv;
}

Finished Caller::call(const std::string& verb, const Words& arguments) const {
  return run(cli(Words{verb, rig_.name} + arguments));
}

std::string Caller::must(const std::string& verb, const Words& arguments) const {
  return checked_output(call(verb, arguments), verb + " " + join(arguments, " "));
}

std::string Caller::start(const std::string& mode, const std::string& image, const Words& flags) const {
  const auto started = run(cli(Words{"start", "--mount", ".:" + mode} + rig_.spec_flags(image) + flags));
  checked_output(started, "start");
  return without_cgroups_warning(started.err);
}

std::string Caller::on_host(const std::string& script) const {
  return checked_output(run(program({"bash", "-ec", script})), script);
}

std::vector<uid_t> possible_callers() {
  return ::geteuid() == 0 && !is_on_local_engine() ? std::vector<uid_t>{0, 1000} : std::vector{::geteuid()};
}

Tree host_tree(const fs::path& folder) {
  return read_survey(
      checked_output(run({"env", "-C", folder, "LC_ALL=C", "bash", "-c", survey}), "the survey"));
}

Tree agent_tree(const Caller& caller) {
  return read_survey(caller.must("exec", {"--env", "LC_ALL=C", "--", "bash", "-c", survey}));
}

Words differences(const Tree& one, const Tree& other) {
  std::set<std::string> paths;
  for (const auto& [from, to] : {std::pair{&one, &other}, std::pair{&other, &one}}) {
    for (const auto& [path, facts] : *from) {
      if (!to->contains(path) || to->at(path) != facts) paths.insert(path);
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace sandboxctl::test
