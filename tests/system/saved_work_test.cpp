#include <csignal>

#include "base/text.h"
#include "support/caller.h"
#include "support/remains.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

constexpr auto some_work = "rm gone; echo work >new";

Words own_run(const Rig& rig, const Caller& user, const std::string& mount, const Words& flags = {}) {
  return user.cli(Words{"run", "--mount", mount, "-c", std::string{some_work} + "; echo ready; sleep 300"} +
                  rig.spec_flags() + flags);
}

void kill_when_ready(const Words& command) {
  Program owner{command};
  owner.expect("ready");
  owner.signal(SIGKILL);
  owner.finish();
}

wire::Json listed(const Caller& user, const std::string& name) {
  const auto all = wire::Json::parse(output_of(user.cli({"ls", "--json"})));
  for (const auto& one : all.at("sandboxes")) {
    if (one.at("name") == name) return one;
  }
  return {{"state", "missing"}};
}

fs::path only_folder(const Rig& rig) {
  for (const auto& entry : fs::directory_iterator{rig.state}) {
    if (fs::exists(entry.path() / "record.json")) return entry;
  }
  throw std::runtime_error{"the state folder has no sandbox"};
}

Words work_volumes(const fs::path& folder) {
  const auto id = folder.filename().string();
  const auto names =
      is_on_local_engine()
          ? output_of({"find", local_store() / "volumes", "-maxdepth", "1", "-name", "*" + id + "*"})
          : output_of({"docker", "volume", "ls", "--quiet", "--filter", "name=" + id});
  if (names.empty()) return {};
  const auto lines = split(names, '\n');
  return {lines.begin(), lines.end()};
}

// The listing comes first, so that nothing else has had the chance to notice the end.
void check_saved_then_applied(const Rig& rig, const Caller& user) {
  const auto folder = only_folder(rig);
  auto saved = listed(user, rig.name);
  CHECK(saved["state"] == "saved");
  CHECK(saved["saved_work"] == "2 unapplied changes");
  CHECK(saved["saved_bytes"] >= 5);
  CHECK(saved["folders"] == wire::Json::array({user.work}));
  CHECK_THAT(output_of(user.cli({"gc"})), !Has(rig.name));
  CHECK_THAT(user.call("stop").err, Has("2 unapplied changes"));
  CHECK(user.must("apply") == "deleted   gone\nadded     new\n");
  CHECK(user.on_host("grep -r ''") == "new:work\n");
  CHECK(listed(user, rig.name)["state"] != "saved");
  user.must("stop");
  CHECK((rig.leftovers() + mounts_into(rig)).empty());
  CHECK(work_volumes(folder).empty());
}

void save_by_scope(const Rig& rig, const Spec& spec, const std::string& line) {
  auto box = rig.start(spec);
  sh(box, line);
}

}  // namespace

TEST_CASE("the work of an owner that is killed is saved") {
  const auto [mode, route, as_other] = GENERATE(table<std::string, std::string, bool>(
      {{"cow", "auto", false}, {"copy", "auto", true}, {"cow", "tunnel", true}}));
  INFO(mode << " " << route);
  const Rig rig;
  const Caller user{rig, as_other ? possible_callers().back() : ::geteuid()};
  user.on_host("touch gone");
  kill_when_ready(own_run(rig, user, ".:" + mode, {"--route", route}));
  check_saved_then_applied(rig, user);
}

TEST_CASE("the work of a container that is killed or removed is saved") {
  const auto [mode, verb, as_other] =
      GENERATE(table<std::string, Words, bool>({{"cow", {"rm", "-f", "-v"}, true},
                                                {"cow", {"rm", "-f"}, false},
                                                {"copy", {"rm", "-f", "-v"}, false},
                                                {"copy", {"kill"}, true}}));
  INFO(mode << " " << verb.front());
  const Rig rig;
  const Caller user{rig, as_other ? possible_callers().back() : ::geteuid()};
  user.on_host("touch gone");
  user.start(mode);
  user.as_agent(some_work);
  const auto volumes = volumes_of(rig.container);
  if (is_on_local_engine())
    (verb.front() == "kill" ? kill_container : remove_container)(rig.container);
  else
    output_of(Words{"docker"} + verb + Words{rig.container});
  check_saved_then_applied(rig, user);
  for (const auto& volume : volumes) CHECK_FALSE(has_volume(volume));
}

TEST_CASE("work is saved after a reboot, without the image, and whatever starts next") {
  Rig rig;
  const Caller user{rig};
  user.on_host("touch gone");
  // Podman refuses the commit that Docker's client sends, so a snapshot makes the image.
  const auto image = rig.adopt_image();
  rig.start({.image = bare, .name = rig.name + "-builder"}).snapshot(image);
  kill_when_ready(own_run(rig, user, ".", {"--image", image}));
  REQUIRE(eventually([&] { return !has_container(rig.container); }));
  output_of(is_on_local_engine() ? rig.cli({"image", "rm", image}) : Words{"docker", "rmi", image});
  write_text(only_folder(rig) / "machine", "another-boot\n" + read_text("/proc/sys/kernel/hostname"));
  rig.start({.name = rig.name + "-next"}).stop();
  check_saved_then_applied(rig, user);
}

TEST_CASE("a sandbox from a pool is saved at its time limit") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("touch gone");
  const auto pool =
      output_of(user.cli(Words{"pool", "fill", "-n", "1", "--mount", ".:copy"} + rig.spec_flags()));
  CHECK_THAT(user.start("copy", bare, {"--idle-timeout", "5s", "-v"}), Has("claim: "));
  user.as_agent(some_work);
  output_of(user.cli({"pool", "drain", pool}));
  REQUIRE(eventually([&] { return listed(user, rig.name)["state"] == "saved"; }));
  CHECK(listed(user, rig.name)["saved_work"] == "2 unapplied changes");
}

TEST_CASE("an exception saves the work, which then gives way to a new sandbox of its name") {
  const Rig rig;
  const auto work = rig.folder("work");
  const auto leave_by_exception = [&] {
    auto box = rig.start({.mounts = {{work}}});
    sh(box, "echo first >file");
    sh(box, "false");
  };
  CHECK_THROWS(leave_by_exception());
  const auto renamed = rig.name + "-" + only_folder(rig).filename().string().substr(0, 6);
  CHECK_FAILS(rig.manager.attach(rig.name), "only its work is left");

  rig.start().stop();
  CHECK_FAILS(rig.manager.stop(rig.name, {.force = true}), "sandbox_not_found");
  CHECK_THAT(output_of(rig.cli({"ls"})), Has(renamed) && Has(work));
  // The user's folder is not needed to reach the work.
  fs::remove(work);
  CHECK_FAILS(rig.manager.stop(renamed), "1 unapplied change");
  fs::create_directory(work);
  CHECK_THAT(rig.manager.diff(renamed).patch(), Has("+first"));
  rig.manager.stop(renamed, {.force = true});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a detached sandbox that has ended with work gives way too") {
  const Rig rig;
  const Caller user{rig};
  user.start("copy");
  user.as_agent("echo first >file");
  const auto renamed = rig.name + "-" + only_folder(rig).filename().string().substr(0, 6);
  kill_container(rig.container);
  CHECK_THAT(user.start("copy"), Has("is now '" + renamed + "'"));
  CHECK(user.must("diff").empty());
  CHECK_THAT(rig.manager.diff(renamed).patch(), Has("+first"));
}

TEST_CASE("the work in a single mounted file outlasts its owner") {
  const std::string guest = GENERATE("/workspace/file", "/etc/file");
  const Rig rig;
  const Caller user{rig};
  user.on_host("echo old >file");
  kill_when_ready(user.cli(Words{"run", "--mount", "./file:" + guest, "--mount",
                                 rig.folder("data").string() + ":/data:ro", "-c",
                                 "echo new >>" + guest + "; echo ready; sleep 300"} +
                           rig.spec_flags()));
  CHECK(listed(user, rig.name)["state"] == "saved");
  user.must("apply");
  CHECK(read_text(user.work / "file") == "old\nnew\n");
  user.must("stop");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a saved sandbox that has only commits goes with their fetch, and can still be stopped") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -qb main; touch file; git add .; git commit -qm first");
  save_by_scope(rig, {.image = devcontainer, .mounts = {{user.work}}},
                "git -c user.name=A -c user.email=a@example.invalid commit -q --allow-empty -m second");
  CHECK_THAT(user.call("fetch").err, Has("has no work left"));
  CHECK(user.on_host("git log -1 --format=%s sandboxctl/" + rig.name + "/main") == "second\n");
  CHECK_THAT(user.call("diff").err, Has("it has no unapplied work"));
  user.must("stop");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a sandbox with no work, or one that is to discard it, leaves nothing") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("touch gone");
  save_by_scope(rig, {.mounts = {{user.work}}}, "touch new; rm new");
  save_by_scope(rig, {.mounts = {{user.work}}, .discard_work = true}, some_work);
  CHECK(rig.leftovers().empty());

  kill_when_ready(own_run(rig, user, ".:copy", {"--discard-work"}));
  const auto folder = only_folder(rig);
  CHECK(rig.gc().size() == 1);
  CHECK(work_volumes(folder).empty());
  kill_when_ready(user.cli(Words{"run", "--mount", ".", "-c", "echo ready; sleep 300"} + rig.spec_flags()));
  CHECK(listed(user, rig.name)["state"] == "missing");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("gc drops saved work only when asked, by age or by folder") {
  const Rig rig;
  for (const std::string name : {"one", "two"})
    save_by_scope(rig, {.name = rig.name + name, .mounts = {{rig.folder(name)}}}, "touch new");
  auto alive = rig.start({.mounts = {{rig.folder("one")}}});
  sh(alive, "touch new");
  const auto dropped = [&](const Words& flags) { return output_of(rig.cli(Words{"gc"} + flags)); };

  CHECK_FAILS(rig.manager.gc({.older_than = 1h}), "add --saved");
  CHECK_THAT(dropped({"--saved", "--older-than", "1h"}), !Has(rig.name));
  CHECK_THAT(dropped({"--saved", "--dry-run"}), Has(rig.name + "one") && Has(rig.name + "two"));
  CHECK_THAT(dropped({"--saved", "--folder", rig.scratch / "one/"}),
             Has(rig.name + "one") && !Has(rig.name + "two"));
  CHECK(rig.gc({.saved = true, .older_than = 0s}).at(0).saved == rig.name + "two");
  CHECK(alive.diff().changes.size() == 1);
}

TEST_CASE("start and doctor tell of much saved work") {
  const Rig rig;
  const Caller user{rig};
  save_by_scope(rig, {.name = rig.name + "-big", .mounts = {{user.work}}}, "touch new");
  // The count is altered, since real work of this size would take minutes to write.
  const auto path = only_folder(rig) / "saved.json";
  auto count = wire::Json::parse(read_text(path));
  count["bytes"] = 11 * GiB;
  write_text(path, count.dump());
  CHECK_THAT(user.start("ro"), Has("saved work takes 11 GiB") && Has("gc --saved"));
  CHECK_THAT(output_of(rig.cli({"doctor", "--image", bare})), Has("saved work takes 11 GiB"));
}

TEST_CASE("a copy whose volume has gone is not taken for a deletion of every file", "[docker]") {
  const Rig rig;
  const auto work = rig.folder("work");
  write_text(work / "precious", "mine");
  save_by_scope(rig, {.mounts = {{.host = work, .mode = MountMode::copy}}}, "touch new");
  output_of({"docker", "volume", "rm", work_volumes(only_folder(rig)).at(0)});
  CHECK_FAILS(rig.manager.apply(rig.name), "are lost");
  CHECK(read_text(work / "precious") == "mine");
  rig.manager.stop(rig.name);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("work of another engine, or with a damaged record, is never removed") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("touch gone");
  kill_when_ready(own_run(rig, user, ".:copy"));
  REQUIRE(eventually([&] { return !has_container(rig.container); }));
  const auto path = only_folder(rig) / "record.json";
  const auto record = read_text(path);
  auto foreign = wire::Json::parse(record);
  foreign["engine"] = "ssh://elsewhere.invalid";
  for (const auto& text : {foreign.dump(), record.substr(0, 20)}) {
    write_text(path, text);
    CHECK(rig.gc({.saved = true}).empty());
    CHECK(listed(user, rig.name)["state"] == "missing");
  }
  write_text(path, record);
  check_saved_then_applied(rig, user);
}

TEST_CASE("a folder with a record of format 1 is saved work too", "[docker]") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("touch gone");
  user.start("cow");
  user.as_agent(some_work);
  if (rig.manager.inspect(rig.name).mounts.at(0).mode == MountMode::cow) {
    const auto path = only_folder(rig) / "record.json";
    auto record = wire::Json::parse(read_text(path));
    record["format"] = 1;
    for (const auto* key : {"discard_work", "durable"}) record["spec"].erase(key);
    for (const auto* key : {"volumes", "whole_copies"}) record.erase(key);
    write_text(path, record.dump());
  }
  output_of({"docker", "rm", "--force", "--volumes", rig.container});
  check_saved_then_applied(rig, user);
}

}  // namespace sandboxctl::test
