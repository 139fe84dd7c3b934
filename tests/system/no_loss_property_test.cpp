// Whatever both sides do, and whenever either is killed, no version of a file is lost.
#include <array>
#include <random>
#include <set>

#include "base/text.h"
#include "support/caller.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

// Each edit adds a line that no other has, so the lines that exist tell which versions do. A line may be
// missing only if a side has removed it from its own files.
class WorkScenario {
 public:
  WorkScenario(const Rig& rig, unsigned seed, std::string mode)
      : rig_(rig), user_(rig), mode_(std::move(mode)), random_(seed) {
    user_.on_host(R"(git init -qb main; mkdir src docs; echo out/ >.gitignore
                     for f in a src/b src/c docs/d; do printf "%s\n" $f-{1..6} >$f; done; git add .; git commit -qm first
                     echo line-untracked >notes)");
    alive_ = lines_in(user_.on_host(all_lines));
  }
  WorkScenario(const WorkScenario&) = delete;
  WorkScenario& operator=(const WorkScenario&) = delete;
  ~WorkScenario() { run(user_.cli(Words{"stop", "--force"} + names_)); }

  void step() {
    if (!is_running_) start();
    const std::array steps{&WorkScenario::agent_edits,    &WorkScenario::agent_edits,
                           &WorkScenario::agent_uses_git, &WorkScenario::user_edits,
                           &WorkScenario::user_uses_git,  &WorkScenario::take_work,
                           &WorkScenario::take_work,      &WorkScenario::end_sandbox};
    (this->*steps.at(random_() % steps.size()))();
    INFO(log_);
    REQUIRE(join(missing_lines(), " ").empty());
  }

 private:
  using Lines = std::set<std::string>;
  static constexpr auto all_lines = "find . -name .git -prune -o -type f -exec cat {} +";

  static Lines lines_in(const std::string& text) {
    Lines lines;
    for (const auto line : split(text, '\n')) {
      if (contains(line, "-")) lines.emplace(line);
    }
    return lines;
  }

  std::string pick(const Words& choices) { return choices.at(random_() % choices.size()); }

  std::string file_edit(const std::string& side) {
    const auto line = "line-" + side + std::to_string(++edits_);
    const auto file = pick({"a", "src/b", "src/c", "docs/d", "notes", "lib/b", "out/e", "new"});
    const auto append = "mkdir -p $(dirname " + file + "); echo " + line + " >>" + file;
    const auto move =
        pick({"src lib", "lib src", "docs out/docs", "notes out/notes", "out/notes notes", "a new"});
    return pick({append, append, "sed -i '" + pick({"1", "3", "5"}) + "s/.*/" + line + "/' " + file,
                 "sed -i '2i " + line + "' " + file, "rm " + file,
                 "set -- " + move + "; mkdir -p out; [ -e $2 ] || mv $1 $2"});
  }

  // What a side removes from its own files it has replaced itself, and what it adds must stay.
  void edit(const std::function<std::string(const std::string&)>& shell, const std::string& script) {
    log_ += script + "\n";
    const auto both =
        shell(std::string{all_lines} + "; echo =; { " + script + "; } &>/dev/null || true; " + all_lines);
    const auto before = lines_in(both.substr(0, both.find("=\n")));
    const auto after = lines_in(both.substr(both.find("=\n")));
    std::erase_if(alive_,
                  [&](const std::string& line) { return before.contains(line) && !after.contains(line); });
    for (const auto& line : after) {
      if (seen_.insert(line).second && line.starts_with("line-")) alive_.insert(line);
    }
  }

  void as_agent(const std::string& script) {
    edit([&](auto& line) { return run(user_.cli({"shell", names_.back(), "-c", line})).out; }, script);
  }

  void as_user(const std::string& script) {
    edit([&](auto& line) { return run(user_.program({"bash", "-c", line})).out; }, script);
  }

  void agent_edits() { as_agent(file_edit("agent") + "; " + file_edit("agent")); }
  void user_edits() { as_user(file_edit("user")); }

  void agent_uses_git() {
    as_agent(file_edit("agent"));
    as_agent(pick({"git add -A; git commit -qm agent", "git commit -qam agent", "git add -A",
                   "git checkout -qb side"}));
  }

  void user_uses_git() {
    as_user(
        pick({"git add -A; git commit -qm user",
              "git add -A; git commit -qm user; git rebase -q --force-rebase --committer-date-is-author-date "
              "--signoff --root; git reflog expire --expire=now --all; git gc -q --prune=now",
              "git add -A; git commit -qm user; git checkout -q $(git rev-list --max-parents=0 HEAD); git "
              "checkout -q -"}));
  }

  void start() {
    names_.push_back(rig_.name + "-" + std::to_string(names_.size()));
    log_ += "start " + names_.back() + "\n";
    output_of(user_.cli({"start", "--name", names_.back(), "--mount", ".:" + mode_, "--image", devcontainer,
                         "--network", "none"}));
    is_running_ = true;
  }

  void end_sandbox() {
    const auto how = pick({"kill", "rm", "stop"});
    log_ += how + "\n";
    const auto container = "sandboxctl-" + names_.back();
    if (how == "stop") {
      is_running_ = run(user_.cli({"stop", names_.back()})).status != 0;
    } else {
      (how == "kill" ? kill_container : remove_container)(container);
      is_running_ = false;
    }
  }

  // One in three is killed at one of its system calls.
  void take_work() {
    const auto name = random_() % 3 == 0 ? pick(names_) : names_.back();
    const std::array<Words, 6> calls{{{"apply", name},
                                      {"apply", name},
                                      {"merge", name},
                                      {"merge", name},
                                      {"apply", name, "--undo"},
                                      {"apply", name, "--all"}}};
    auto argv = Words{beside_tests("sandboxctl")} + calls.at(random_() % calls.size());
    if (random_() % 3 == 0) {
      const auto when = pick({"linkat", "renameat", "unlinkat", "fsync"}) +
                        ":signal=KILL:when=" + pick({"1", "2", "3", "5"});
      argv =
          Words{"ASAN_OPTIONS=detect_leaks=0", "strace", "-o", "/dev/null", "-e", "inject=/^" + when} + argv;
    }
    const auto finished = run(user_.program(argv));
    log_ += join(argv, " ") + "\n" + finished.out + finished.err;
    INFO(log_);
    const bool is_refusal = contains(finished.err, "conflict") ||
                            contains(finished.err, "no apply to undo") ||
                            contains(finished.err, "there is no sandbox");
    REQUIRE((finished.status == 0 || finished.status == 137 || is_refusal));
  }

  // It looks in the user's files, in `export` of each sandbox, and in `diff --all` of those that have gone.
  Words missing_lines() {
    auto missing = alive_;
    const auto find_in = [&](const std::string& text) {
      for (auto line : split(text, '\n'))
        missing.erase(std::string{line.substr(line.starts_with('+') ? 1 : 0)});
    };
    find_in(user_.on_host(all_lines));
    for (auto name = names_.rbegin(); name != names_.rend() && !missing.empty(); ++name) {
      fs::remove_all(user_.home / "export");
      if (run(user_.cli({"export", *name, "../export"})).status == 0) {
        find_in(user_.on_host(std::string{"cd ../export/files; "} + all_lines));
      } else {
        find_in(run(user_.cli({"diff", *name, "--all"})).out);
      }
    }
    return {missing.begin(), missing.end()};
  }

  const Rig& rig_;
  const Caller user_;
  std::string mode_, log_;
  std::mt19937 random_;
  Words names_;
  Lines alive_, seen_;
  int edits_ = 0;
  bool is_running_ = false;
};

}  // namespace

// WORKSPACE_SEED explores further.
TEST_CASE("no interleaving of edits, git, apply, undo, merge and kills loses a version of a file") {
  const std::string mode = GENERATE("cow", "copy");
  const auto* chosen = std::getenv("WORKSPACE_SEED");
  const auto seed = static_cast<unsigned>(mode.size() + (chosen != nullptr ? 10 * std::stoul(chosen) : 0));
  CAPTURE(mode, seed);
  const Rig rig;
  WorkScenario scenario{rig, seed, mode};
  for (int step = 0; step < 40; ++step) scenario.step();
}

}  // namespace sandboxctl::test
