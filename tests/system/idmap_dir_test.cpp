#include "workspace/idmap_dir.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>

#include "backend/labels.h"
#include "base/rollback.h"
#include "base/text.h"
#include "state/folders.h"
#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

struct IdmappedView {
  std::string point;
  bool is_read_only = false;
};

// Gives this machine's id-mapped mounts of a rig's files.
std::vector<IdmappedView> idmapped_views(const Rig& rig) {
  std::vector<IdmappedView> views;
  const auto table = read_text("/proc/self/mountinfo");
  for (const auto line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 6 || !contains(fields[3], rig.scratch.filename().native())) continue;
    if (contains(fields[5], "idmapped"))
      views.push_back({std::string{fields[4]}, fields[5].starts_with("ro")});
  }
  return views;
}

fs::path precious_folder(const Rig& rig) {
  auto folder = rig.folder("work");
  write_text(folder / "file", "precious");
  return folder;
}

}  // namespace

TEST_CASE("a start that is killed leaves no view of the user's files, and none is in the state folder") {
  const std::string mode = GENERATE("cow", "ro", "rw");
  CAPTURE(mode);
  const Rig rig;
  const auto folder = precious_folder(rig);
  std::promise<void> creating, may_answer;
  const FaultyEngine engine{rig.scratch / "engine", [&](std::size_t, std::string& call) {
                              if (!contains(call, "/containers/create")) return FaultyEngine::Action{};
                              creating.set_value();
                              may_answer.get_future().wait_for(60s);
                              return FaultyEngine::Action{.reply = FaultyEngine::reply(500, "{}")};
                            }};
  const Rollback answer{[&] { may_answer.set_value(); }};
  Program start{
      Words{"env", "DOCKER_HOST=" + engine.url()} +
      rig.cli(Words{"start", "--mount", folder.string() + ":/workspace:" + mode} + rig.spec_flags())};
  REQUIRE(creating.get_future().wait_for(60s) == std::future_status::ready);

  const auto views = idmapped_views(rig);
  REQUIRE(views.size() == 1);
  REQUIRE_FALSE(views[0].point.starts_with(rig.state.native()));
  CHECK(views[0].is_read_only == (mode != "rw"));
  workspace::clear_abandoned_idmap_dirs();
  CHECK(idmapped_views(rig).size() == 1);

  output_of({"rm", "-rf", rig.state});
  start.signal(SIGKILL);
  CHECK(eventually([&] { return !fs::exists(fs::path{views[0].point}.parent_path()); }));
  CHECK(idmapped_views(rig).empty());
  CHECK(read_text(folder / "file") == "precious");
}

TEST_CASE("no view stays when the engine fails every call from the container's start on") {
  const Rig rig;
  const auto folder = precious_folder(rig);
  std::atomic<std::size_t> staged = 0;
  const FaultyEngine engine{
      rig.scratch / "engine", [&](std::size_t, std::string& call) {
        if (contains(call, "/start ")) staged += idmapped_views(rig).size();
        if (staged == 0) return FaultyEngine::Action{};
        return FaultyEngine::Action{.reply = FaultyEngine::reply(500, R"({"message": "injected"})")};
      }};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  CHECK_FAILS(manager.start(rig.complete({.mounts = {{folder}}})), "injected");
  CHECK(staged > 0);
  CHECK(idmapped_views(rig).empty());
  output_of(rig.cli({"gc"}));
  CHECK(rig.leftovers().empty());
  CHECK(read_text(folder / "file") == "precious");
}

TEST_CASE("gc and the next start unmount a stage whose watcher has died, and one in the state folder") {
  const Rig rig;
  const auto folder = precious_folder(rig);
  const bool is_gc = GENERATE(true, false);
  // The first release staged its views in the sandbox's folder.
  const auto old = state::StateFolder{rig.state}.of(state::new_instance());
  fs::create_directories(old.path());
  output_of({"mkfifo", old.owner_lock()});
  const std::array idmap_dirs{workspace::idmap_dir_of(state::new_instance()), old.path() / "stage"};
  for (const auto& idmap_dir : idmap_dirs) {
    // Any other test's start would clear the first while it is made.
    const auto script = R"(mkdir -p "$0" && exec flock "$0" mount --mkdir --bind "$1" "$0/0")";
    REQUIRE(eventually([&] { return run({"sh", "-c", script, idmap_dir, folder}).status == 0; }));
  }
  if (is_gc) {
    output_of(rig.cli({"gc"}));
  } else {
    rig.start().stop();
  }
  for (const auto& idmap_dir : idmap_dirs) CHECK(eventually([&] { return !fs::exists(idmap_dir); }));
  CHECK(rig.leftovers().empty());
  CHECK(read_text(folder / "file") == "precious");
}

}  // namespace sandboxctl::test
