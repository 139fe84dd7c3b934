#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/changes.h>
#include <sandboxctl/checkpoint.h>
#include <sandboxctl/command.h>
#include <sandboxctl/copy.h>
#include <sandboxctl/files.h>
#include <sandboxctl/forward.h>
#include <sandboxctl/info.h>
#include <sandboxctl/process.h>
#include <sandboxctl/result.h>

namespace sandboxctl {

/// Options of the Sandbox::wait_for calls.
struct WaitOptions {
  std::chrono::milliseconds timeout = std::chrono::seconds{60};
  /// What is to get ready. If it fails, the wait ends at once.
  std::optional<Process> process{};
  std::stop_token stop{};
};

/// A running sandbox. Any number of threads may call one at once.
///
/// A command's fate is a Result. A call throws only when sandboxctl could not do what was asked:
/// see error.h.
class Sandbox {
 public:
  struct State;
  explicit Sandbox(std::unique_ptr<State> state);
  Sandbox(Sandbox&& other) noexcept;
  Sandbox& operator=(Sandbox&& other) noexcept;
  /// Calls close().
  ~Sandbox();

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] SandboxInfo info() const;
  /// Gives the log of the gateway's process, if there is one, and then what the server and the image's
  /// entrypoint have written.
  [[nodiscard]] std::string logs() const;
  /// Gives a handle to one of its Compose services, for commands, files, ports and logs. Its programs run as
  /// the service's user, and its shells as root. Dropping it leaves the service running.
  [[nodiscard]] Sandbox service(const std::string& name) const;

  /// Runs `line` in a persistent bash, which keeps its variables, functions, aliases, options and folder.
  Result shell(std::string_view line, const CommandOptions& options = {});
  /// Runs a program with no shell and no state.
  Result exec(const std::vector<std::string>& argv, const CommandOptions& options = {});
  /// Ends a session's shell, cancels its commands and forgets its state.
  void close_session(const std::string& session);

  /// Starts a program in the background.
  Process spawn(const std::vector<std::string>& argv, const ProcessOptions& options = {});
  [[nodiscard]] Process process(std::uint64_t id) const;
  [[nodiscard]] std::vector<ProcessInfo> processes() const;

  /// These try again until `port` on the sandbox's loopback takes a connection; a GET gives a status from 200
  /// to 399; the agent can see `path`; or `line` succeeds in a fresh bash. They throw `not_ready`, with the
  /// last attempt's failure, the output of the background processes and the end of logs().
  void wait_for_port(std::uint16_t port, const WaitOptions& options = {});
  void wait_for_http(std::uint16_t port, const std::string& path = "/", const WaitOptions& options = {});
  void wait_for_file(const std::string& path, const WaitOptions& options = {});
  void wait_for_command(const std::string& line, const WaitOptions& options = {});

  [[nodiscard]] std::string read_file(const std::string& path, const FileOptions& options = {}) const;
  void read_file(const std::string& path, const Sink& sink, const FileOptions& options = {}) const;
  /// Makes missing parents. Readers see the old content or all of the new, never a part.
  void write_file(const std::string& path, std::string_view content, const FileOptions& options = {});
  void write_file(const std::string& path, const Source& source, const FileOptions& options = {});
  /// Describes a symlink itself, not its target.
  [[nodiscard]] FileInfo stat(const std::string& path, const FileOptions& options = {}) const;
  /// Gives a folder's entries, sorted by name.
  [[nodiscard]] std::vector<FileInfo> list(const std::string& path, const FileOptions& options = {}) const;
  void remove(const std::string& path, const FileOptions& options = {});

  /// Copy a file, link or folder by the rules of `docker cp`. What goes in is the agent's. Of what comes out,
  /// devices and links that lead out of it are refused, and the call throws once all else is in place.
  void copy_in(const std::filesystem::path& host, const std::string& guest, const CopyOptions& options = {});
  void copy_out(const std::string& guest, const std::filesystem::path& host,
                const CopyOptions& options = {}) const;
  /// Works with any network and route.
  [[nodiscard]] Forward forward(Port port) const;

  /// What the agent changed in the `cow` and `copy` mounts, and has not been applied.
  [[nodiscard]] Diff diff(const DiffOptions& options = {}) const;
  /// Writes just what diff() gives to the host, and gives it with Detail::names. If any of it is a conflict,
  /// throws `conflict` and writes nothing.
  Diff apply(const ApplyOptions& options = {});
  /// Brings the agent's new commits into the user's repository, under refs/sandboxctl/NAME/.
  std::vector<FetchedRef> fetch();
  /// Lands the agent's commits on the user's branch, with its uncommitted changes on top. If either has a
  /// conflict, throws `conflict` and leaves the branch and the files as they were.
  MergeResult merge(const MergeOptions& options = {});
  /// Writes the changed files, ignored ones too, their patch and a bundle of new commits into a new folder,
  /// and gives the changes. It needs nothing of the mounted folder.
  Diff export_work(const std::filesystem::path& folder);
  /// Writes the work as a patch and bundles into the state folder.
  SavedWork save_work();

  /// Makes an image of the files, with its VOLUMEs and all mounts but `ro` ones, and gives its id. It runs as
  /// the original does, and holds neither Spec::env nor the shells' state.
  std::string snapshot(const std::string& reference);
  /// Starts sandboxes that have this one's files, unapplied changes, variables and shell state, and none of
  /// its processes. An `rw` mount is a `copy` in them. If it throws, none is left.
  [[nodiscard]] std::vector<Sandbox> fork(std::size_t count = 1, const ForkOptions& options = {});

  /// Saves every file but those of `rw` and `ro` mounts, and the shells' state, at one instant. Processes go
  /// on through it. Gives the label, which is a number unless you name one.
  std::string checkpoint(const std::string& label = {}, const CheckpointOptions& options = {});
  /// Gives the oldest first.
  [[nodiscard]] std::vector<CheckpointInfo> checkpoints() const;
  void remove_checkpoints(const std::vector<std::string>& labels);
  /// Returns to a checkpoint, by default the latest that you took. It first checkpoints what it replaces. It
  /// ends the processes, and starts the entrypoint again. The name, the policy, the ports and this object
  /// stay.
  RollbackResult rollback(const std::string& label = {});

  /// Stops the processes and the clocks of the time limits. Commands throw `conflict` until resume().
  void pause();
  /// Ends a pause. It also brings back a detached, durable sandbox that has ended, with a new ttl.
  void resume();
  /// Adds to the time that the ttl has left.
  void extend(std::chrono::milliseconds more);

  /// Installs, verifies and sets up a tool here and now, over this sandbox's own network. What a failed
  /// install has done is not undone. info() lists the tools, with their usage.
  void install_tool(const Tool& tool, const std::stop_token& stop = {});
  void uninstall_tool(const std::string& name, const std::stop_token& stop = {});
  /// The SKILL.md files below `.agents/skills`, `.claude/skills`, `.github/skills` and `skills` in each
  /// mount.
  [[nodiscard]] std::vector<Skill> skills() const;

  /// Lets the sandbox outlive this object and this process. See also Spec::durable.
  void detach();
  /// Removes the container, its volumes and its files on the host. A second call does nothing.
  void stop(const StopOptions& options = {});
  /// Ends a sandbox that Manager::start made, unless it was detached. Its unapplied work stays as a `saved`
  /// sandbox: see Spec::discard_work. That, and a failure, are warning events.
  void close();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace sandboxctl
