#include <list>
#include <random>
#include <set>

#include "base/folder.h"
#include "base/text.h"
#include "support/caller.h"

namespace sandboxctl::test {
namespace {

// The model of a sandbox is its files by path, without folders, and one variable of its shell.

struct ModelState {
  Tree workspace, root;
  int variable = 0;
};

constexpr auto print_files = R"(find . ! -type d -printf '%P ' -exec cat {} \; 2>&1 | LC_ALL=C sort)";

std::string printed(const Tree& files) {
  std::set<std::string> lines;
  for (const auto& [path, content] : files) lines.insert(join({path, content}, " "));
  return join({lines.begin(), lines.end()}, "\n") + (lines.empty() ? "" : "\n");
}

Words paths_in(const Diff& diff) {
  Words paths;
  for (const auto& change : diff.changes) paths.push_back(change.path);
  return paths;
}

struct ModelSandbox {
  Sandbox box;
  ModelState now;
  std::map<std::string, ModelState> checkpoints{};
};

class CheckpointModel {
 public:
  CheckpointModel(const Rig& rig, MountMode mode, unsigned seed)
      : host_folder_(rig.folder("work")), random_(seed) {
    ModelState first;
    for (int count = 0; count < 8; ++count)
      output_of({"env", "-C", host_folder_, "bash", "-ec", write(first.workspace)});
    host_ = first.workspace;
    boxes_.push_back(
        {rig.start({.mounts = {{.host = host_folder_, .mode = mode}}, .discard_work = true}), first});
    sh(boxes_.front().box, "A=0; mkdir /tmp/root");
  }

  void step() {
    auto& one = *std::next(boxes_.begin(), pick(boxes_.size()));
    for (auto edits = pick(4); edits > 0; --edits) edit(one);
    const auto choice = one.checkpoints.empty() ? 0 : pick(12);
    if (choice < 4) {
      checkpoint(one, choice == 3);
    } else if (choice < 8) {
      roll_back(one, any_label(one));
    } else if (choice < 10) {
      fork(one, choice == 8 ? "" : any_label(one));
    } else if (choice < 11) {
      const auto label = any_label(one);
      one.box.remove_checkpoints({label});
      one.checkpoints.erase(label);
    } else {
      apply(one);
    }
    check(one);
    if (boxes_.size() > 3) boxes_.pop_front();
  }

  void finish() { apply(boxes_.back()); }

 private:
  std::ptrdiff_t pick(std::size_t count) { return static_cast<std::ptrdiff_t>(random_() % count); }

  std::string any_path() {
    std::string path;
    for (auto depth = pick(3); depth >= 0; --depth)
      path = child_path(path, std::string(1, static_cast<char>('a' + pick(3))));
    return path;
  }

  std::string existing_path(const Tree& files) {
    auto path = std::next(files.begin(), pick(files.size()))->first;
    while (contains(path, "/") && pick(2) == 0) path = parent_path(path);
    return path;
  }

  std::string any_label(const ModelSandbox& one) {
    return std::next(one.checkpoints.begin(), pick(one.checkpoints.size()))->first;
  }

  // Each of these three changes the model, and gives the script that does the same.
  static std::string clear(Tree& files, const std::string& path) {
    std::erase_if(files, [&](const auto& file) {
      return is_at_or_below(file.first, path) || is_at_or_below(path, file.first);
    });
    std::string script;
    for (auto above = parent_path(path); !above.empty(); above = parent_path(above))
      script.append("[ -d ").append(above).append(" ] || rm -f ").append(above).append("; ");
    return script + "mkdir -p ./" + parent_path(path) + "; [ ! -d " + path + " ] || rm -r " + path + "; ";
  }

  std::string write(Tree& files) {
    const auto path = any_path();
    const auto script = clear(files, path);
    return script + "echo " + (files[path] = std::to_string(++counter_)) + " >" + path;
  }

  std::string rename_or_delete(Tree& files) {
    const auto from = existing_path(files), to = any_path();
    Tree moved;
    for (const auto& [path, content] : files) {
      if (is_at_or_below(path, from)) moved[to + path.substr(from.size())] = content;
    }
    std::erase_if(files, [&](const auto& file) { return is_at_or_below(file.first, from); });
    if (is_at_or_below(to, from) || is_at_or_below(from, to) || pick(3) == 0) return "rm -r " + from;
    const auto script = clear(files, to);
    files.merge(moved);
    return script + "rm -f " + to + "; mv " + from + " " + to;
  }

  void edit(ModelSandbox& one) {
    const bool is_in_root = pick(3) == 0;
    auto& files = is_in_root ? one.now.root : one.now.workspace;
    const auto script = files.empty() || pick(5) < 3 ? write(files) : rename_or_delete(files);
    note(one, script + (is_in_root ? " (in the root)" : ""));
    sh(one.box, "A=" + std::to_string(++one.now.variable) + "; (set -e; cd " +
                    (is_in_root ? "/tmp/root; " : ".; ") + script + ")");
  }

  void checkpoint(ModelSandbox& one, bool is_of_workspace) {
    const auto label = one.box.checkpoint(
        (is_of_workspace ? "workspace-" : "all-") + std::to_string(++counter_), {is_of_workspace});
    note(one, "checkpoint " + label);
    one.checkpoints[label] = one.now;
  }

  static ModelState state_at(const ModelSandbox& one, const std::string& label) {
    const auto all = one.box.checkpoints();
    auto state = one.checkpoints.at(label);
    if (std::ranges::find(all, label, &CheckpointInfo::label)->workspace)
      state = {state.workspace, one.now.root, one.now.variable};
    return state;
  }

  std::string roll_back(ModelSandbox& one, const std::string& label) {
    note(one, "rollback " + label);
    auto target = state_at(one, label);
    auto undo = one.box.rollback(label).undo;
    one.checkpoints[undo] = std::exchange(one.now, std::move(target));
    return undo;
  }

  void fork(ModelSandbox& one, const std::string& label) {
    note(one, "fork " + label);
    boxes_.push_back({std::move(one.box.fork(1, {.checkpoint = label}).at(0)),
                      label.empty() ? one.now : state_at(one, label)});
    check(boxes_.back());
  }

  // The older checkpoints and the other sandboxes then differ from the host, and would need a model of
  // merges.
  void apply(ModelSandbox& one) {
    note(one, "apply");
    INFO(steps_);
    const auto applied = differences(host_, one.now.workspace);
    one.box.apply();
    host_ = one.now.workspace;
    REQUIRE(run({"env", "-C", host_folder_, "bash", "-c", print_files}).out == printed(host_));
    boxes_.remove_if([&](const ModelSandbox& other) { return &other != &one; });
    if (one.checkpoints.empty()) return;

    const auto undo = roll_back(one, any_label(one));
    for (const auto& change : one.box.diff().changes)
      REQUIRE((change.conflict || std::ranges::count(applied, change.path) == 0));
    roll_back(one, undo);
    Words labels;
    for (const auto& old : std::exchange(one.checkpoints, {})) labels.push_back(old.first);
    one.box.remove_checkpoints(labels);
  }

  void check(ModelSandbox& one) {
    INFO(steps_);
    REQUIRE(sh(one.box, print_files) == printed(one.now.workspace));
    REQUIRE(sh(one.box, std::string{"(cd /tmp/root; "} + print_files + ")") == printed(one.now.root));
    REQUIRE(sh(one.box, "echo $A") == std::to_string(one.now.variable) + "\n");
    REQUIRE(paths_in(one.box.diff()) == differences(host_, one.now.workspace));
    if (one.checkpoints.empty()) return;
    const auto label = any_label(one);
    CAPTURE(label);
    REQUIRE(paths_in(one.box.diff({.since = label})) ==
            differences(one.checkpoints.at(label).workspace, one.now.workspace));
  }

  void note(const ModelSandbox& one, const std::string& step) {
    steps_ += one.box.name() + ": " + step + "\n";
  }

  fs::path host_folder_;
  std::mt19937 random_;
  int counter_ = 0;
  Tree host_;
  std::list<ModelSandbox> boxes_;
  std::string steps_;
};

}  // namespace

TEST_CASE("edits, checkpoints, rollbacks, forks and applies agree with a plain model") {
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  const auto* const chosen = std::getenv("PROPERTY_SEED");
  for (unsigned round = 0; round < (is_on_local_engine() ? 3 : 1); ++round) {
    const auto seed = round + (chosen != nullptr ? std::stoul(chosen) : 0);
    CAPTURE(to_string(mode), seed);
    const Rig rig;
    {
      CheckpointModel model{rig, mode, static_cast<unsigned>(seed)};
      for (int step = 0; step < (is_on_local_engine() ? 40 : 12); ++step) model.step();
      model.finish();
    }
    CHECK(rig.leftovers().empty());
  }
}

TEST_CASE("a chain of 1,000 checkpoints, and one of 200 rollbacks, lose nothing", "[local][lab]") {
  const Rig rig;
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .discard_work = true});
  // Each step adds a file, changes one, and deletes an older one now and then.
  sh(box,
     "mkdir /tmp/chain; step() { for top in /tmp/chain /workspace; do echo $1 >$top/$1; echo $1 >$top/last;"
     "  (($1 % 10)) || rm $top/$(($1 - 5)); done; }");
  const auto check_at = [&](int step) {
    const auto count = step - (step / 10) + 1;
    const auto sum = (step * (step + 1) / 2) - (5 * (step / 10) * (step / 10)) + step;
    CAPTURE(step);
    for (const std::string top : {"/tmp/chain", "/workspace"})
      REQUIRE(sh(box, "top=" + top + "; echo $(ls $top 2>&1 | wc -l) $(($(cat $top/* | paste -sd+)))") ==
              std::to_string(count) + " " + std::to_string(sum) + "\n");
    REQUIRE(std::ssize(box.diff({.detail = Detail::names}).changes) == count);
  };
  for (int step = 1; step <= 1000; ++step) {
    sh(box, "step " + std::to_string(step));
    box.checkpoint("at-" + std::to_string(step));
  }
  for (const int step : {1000, 1, 777, 25, 100}) {
    box.rollback("at-" + std::to_string(step));
    check_at(step);
  }
  for (int step = 101; step <= 300; ++step) {
    sh(box, "step " + std::to_string(step));
    box.rollback(box.checkpoint());
  }
  check_at(300);
  box.stop({.force = true});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("the fiftieth generation of forks has the work of all the others, which are gone", "[local]") {
  const Rig rig;
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .discard_work = true});
  sh(box, "mkdir /tmp/folder-0 folder-0");
  for (int generation = 1; generation <= 50; ++generation) {
    sh(box,
       "for top in /tmp .; do mv $top/folder-$((N)) $top/folder-$((N + 1)); echo $N | tee $top/own-$N "
       ">$top/folder-$((N + 1))/$((N)); done; N=$((N + 1))");
    box = std::move(box.fork(1, {.name = rig.name + "-" + std::to_string(generation)}).at(0));
  }
  CHECK(
      sh(box, "echo $N /tmp/folder-* folder-* $(cat /tmp/folder-*/* /tmp/own-* folder-*/* own-* | wc -l)") ==
      "50 /tmp/folder-50 folder-50 200\n");
  CHECK(box.apply().changes.size() == 100);
  box.stop();
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
