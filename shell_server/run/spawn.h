#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include <sandboxctl/command.h>

#include "base/fd.h"
#include "system/accounts.h"
#include "system/process_table.h"

namespace sandboxctl::server {

/// Holds one side of a process's stdin, stdout and stderr. On the process's side, a missing one is /dev/null.
struct Stdio {
  UniqueFd in{}, out{}, err{};
  bool is_terminal = false;
};

struct Wiring {
  Stdio ours, theirs;
};

/// Makes `owner` own the pipes, so that the process can reopen them, for example as /dev/stdout.
Wiring make_pipes(const Account& owner, bool with_input);
Wiring make_terminal(const Account& owner, TerminalSize size);
void resize_terminal(int master, TerminalSize size);

struct Launch {
  Account account{};
  std::string cwd = "/";
  Environment env{};
  Tag tag = idle_tag;
  /// The process waits for SIGCONT before it runs `main`.
  bool awaits_continue = false;
  /// Otherwise the process gets a group that it does not lead, and no session.
  bool leads_session = true;
  /// Runs in the new process, as `account`, and gives its exit status. It normally calls execute().
  std::function<int()> main{};
};

/// Starts a process in a process group of its own. A failure after the fork is reported as a shell would
/// report it, with a line on stderr and status 126 or 127.
pid_t spawn(const Launch& launch, const Stdio& stdio);

/// Replaces this process. `program` is looked up in PATH.
[[noreturn]] void execute(const std::string& program, std::vector<std::string> argv);

/// Lets the server hold a descriptor for every job. Its children still get the limit that it was given.
void raise_descriptor_limit();

}  // namespace sandboxctl::server
