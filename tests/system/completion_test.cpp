#include "base/environment.h"
#include "support/pty.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("bash, zsh and fish complete verbs, flags and sandbox names") {
  const Rig rig;
  const auto box = rig.start();
  const Words env{"env",
                  "-i",
                  std::string{"PATH="} + BINARY_DIR + ":/usr/bin:/bin",
                  "TERM=dumb",
                  "SANDBOXCTL_ENGINE=" + variable("SANDBOXCTL_ENGINE").value_or(""),
                  "HOME=" + rig.scratch.string()};
  const auto start_of_name = rig.name.substr(0, rig.name.size() - 3);
  const std::map<std::string, std::string> cases{{"sandboxctl insp", "inspect"},
                                                 {"sandboxctl run --idle", "--idle-timeout"},
                                                 {"sandboxctl eval ch", "check"},
                                                 {"sandboxctl shell --session s " + start_of_name, rig.name}};

  for (const auto& [typed, completed] : cases) {
    CHECK(output_of(env + Words{"fish", "--no-config", "-c",
                                "sandboxctl completion fish | source; complete -C " + shell_quote(typed)}) ==
          completed);
  }
  const std::map<Words, std::string> shells{
      {{"bash", "--norc"}, "source <(sandboxctl completion bash)"},
      {{"zsh", "-f"}, "autoload compinit; compinit -uD; source <(sandboxctl completion zsh)"}};
  for (const auto& [argv, load] : shells) {
    const Pty pty;
    pty.resize(30, 300);
    Program shell{env + argv, "", &pty.ends};
    pty.type(load + "; PS1=ready$((1 + 1))\n");
    shell.expect("ready2");
    for (const auto& [typed, completed] : cases) {
      // Ctrl-A and a word before it print the line, rather than run it.
      pty.type(typed + "\t\001echo got$((1 + 1)) \n");
      shell.expect("got2 " + typed.substr(0, typed.rfind(' ') + 1) + completed);
    }
  }
}

}  // namespace sandboxctl::test
