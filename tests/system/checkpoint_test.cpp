#include <thread>

#include "backend/exec_backend.h"
#include "base/text.h"
#include "support/caller.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

Words labels_of(const Sandbox& box) {
  Words labels;
  for (const auto& checkpoint : box.checkpoints()) labels.push_back(checkpoint.label);
  return labels;
}

Words changed_paths(const Diff& diff) {
  Words paths;
  for (const auto& change : diff.changes) paths.push_back(change.path + (change.conflict ? "!" : ""));
  return paths;
}

std::uint64_t disk_use(const fs::path& folder) { return std::stoull(output_of({"du", "-sxB1", folder})); }

}  // namespace

TEST_CASE("a rollback brings back every file and the shells' state, and can be undone") {
  Rig rig;
  // In a folder of the image that was removed and made again, fuse-overlayfs itself finds the old files.
  const std::string old = raw_backend()->info().misses_replaced_folders ? "/srv/other" : "/srv/old";
  const auto image = rig.derive_image(
      bare, "mkdir -p /data " + old + "/inner; touch /data/first " + old + "/inner/file", {"VOLUME /data"});
  const auto cow = rig.folder("cow"), copy = rig.folder("copy"), single = rig.scratch / "single";
  for (const auto& folder : {cow, copy})
    output_of(
        {"env", "-C", folder, "bash", "-ec", "mkdir -p old/inner; echo host | tee old/inner/file >kept"});
  write_text(single, "host\n");
  auto box =
      rig.start({.image = image,
                 .mounts = {{cow, "/cow"}, {copy, "/copy", MountMode::copy}, {single, "/workspace/single"}},
                 .env = {{"FROM_SPEC", "spec"}},
                 .discard_work = true});
  const auto everywhere = [&](const std::string& script) {
    as_root(box, "for top in /srv /data /cow /copy /workspace; do (set -e; cd $top; " + script +
                     ") || exit; done");
  };
  // Docker keeps the times of the root's files in whole seconds.
  const auto probe = [&] {
    return as_root(box,
                   "find /srv /data /cow /copy /workspace -mindepth 1 \\( -type f -printf '%p %m %U %T@ %n ' "
                   "-exec cat {} \\; -o -printf '%p %y %m %U %l' \\) -printf '\\n' 2>&1 | sort | "
                   "sed -E '/^.(srv|workspace)/s/[.][0-9]+//'") +
           sh(box, "echo $A $FROM_SPEC $PWD") + box.shell("echo $B", {.session = "other"}).out;
  };
  everywhere(
      "mkdir -p new/empty; echo one >new/file; chown 7 new/file; chmod 750 new; ln -s nowhere link; rm -f "
      "first");
  sh(box, "A=1; cd /tmp");
  box.shell("B=1", {.session = "other"});
  const auto first = probe();
  CHECK(box.checkpoint("first") == "first");

  everywhere(
      "rm -rf old link; mkdir -p old link; mv new/file old/; echo two >>old/file; rm -r new; echo file >new; "
      "echo more >>single");
  sh(box, "A=2; cd /");
  box.shell("B=2", {.session = "other"});
  const auto second = probe();
  const auto patch = box.diff().patch();
  const auto host = host_tree(cow);

  const auto result = box.rollback();
  CHECK(result.label == "first");
  CHECK(result.changed_on_host.empty());
  CHECK(probe() == first);
  CHECK(box.diff({.since = "first"}).changes.empty());
  box.rollback(result.undo);
  CHECK(probe() == second);
  CHECK(box.diff().patch() == patch);
  CHECK(host_tree(cow) == host);
  CHECK(labels_of(box) == Words{"first", "before-rollback-2", "before-rollback-3"});
  const auto root = image_of(box.info().container_id);
  box.stop({.force = true});
  CHECK(rig.leftovers().empty());
  CHECK_FALSE(has_image(root));
}

TEST_CASE("a rollback ends the processes, and keeps the name, the ports, the ttl and the caller's objects") {
  const auto route = GENERATE(Route::socket, Route::tunnel, Route::tcp);
  Rig rig;
  const auto image = rig.derive_image(devcontainer, "echo first >/srv/page",
                                      {"WORKDIR /srv", R"(CMD ["python3", "-m", "http.server", "8000"])"});
  auto box = rig.start({.image = image,
                        .network = "open",
                        .publish = {{8000}},
                        .route = route,
                        .run_entrypoint = true,
                        .ttl = 1h});
  auto other = rig.manager.attach(rig.name);
  const auto forward = box.forward({8000});
  const auto before = box.info();
  const auto pages = [&] {
    box.wait_for_port(8000);
    std::string text;
    for (const auto port : {before.ports.at(0), forward.port()})
      text +=
          output_of({"curl", "-fsS", "--noproxy", "*", "127.0.0.1:" + std::to_string(port.local) + "/page"});
    return text;
  };
  const auto sleeper = box.spawn({"sleep", "300"});
  box.checkpoint();
  CHECK_FALSE(sleeper.info().result);
  as_root(other, "echo second >/srv/page");
  CHECK(pages() == "secondsecond");

  output_of(rig.cli({"rollback", rig.name}));
  CHECK(pages() == "firstfirst");
  CHECK(sh(other, counting("count sleep; count python3")) == "0\n1\n");
  box.spawn({"true"});
  CHECK_FAILS(sleeper.info(), "no_such_process");
  CHECK(box.info().name == rig.name);
  CHECK(box.info().endpoint == before.endpoint);
  box.extend(1s);
  box.close();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a checkpoint of the workspace leaves the root and the shells as they are") {
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  const Rig rig;
  auto box = rig.start({.mounts = {{.host = rig.folder("work"), .mode = mode}}, .discard_work = true});
  sh(box, "echo one | tee /tmp/file >file; A=1");
  CHECK(box.checkpoint({}, {.workspace = true}) == "1");
  CHECK(box.checkpoints().at(0).workspace);
  sh(box, "echo two | tee /tmp/file extra >file; A=2; sleep 300 &");
  CHECK_THAT(box.diff({.since = "1"}).patch(), Has("-one\n+two\n"));
  CHECK(changed_paths(box.diff({.select = {{"extra"}}, .since = "1"})) == Words{"extra"});

  const auto probe = counting("echo $A * $(cat file /tmp/file) $(count sleep)");
  if (!is_on_cluster()) CHECK(sh(box.fork(1, {.checkpoint = "1"}).at(0), probe) == "2 file one two 0\n");
  const auto undo = box.rollback().undo;
  CHECK(sh(box, probe) == "2 file one two 0\n");
  box.rollback(undo);
  CHECK(sh(box, probe) == "2 extra file two two 0\n");
}

TEST_CASE("a rollback of a copy in the running container spares the tunnels") {
  const Rig rig;
  auto box = rig.start({.mounts = {{.host = rig.folder("work"), .mode = MountMode::copy}},
                        .route = Route::tunnel,
                        .discard_work = true});
  box.checkpoint({}, {.workspace = true});
  sh(box, "touch file; sleep 300 &");
  box.rollback();
  CHECK(sh(box, "ls; grep -lx sleep /proc/[0-9]*/comm | wc -l") == "0\n");
}

TEST_CASE("after an apply and a rollback, apply never reverts the host's files unasked") {
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  const Rig rig;
  const auto folder = rig.folder("work");
  for (const auto* name : {"early", "late", "same", "users", "users-gone"})
    write_text(folder / name, "host\n");
  auto box = rig.start({.mounts = {{.host = folder, .mode = mode}}, .discard_work = true});
  sh(box, "echo one | tee early same >brief");
  box.checkpoint("first");
  box.apply();
  sh(box, "echo two | tee early late >added; rm brief");
  box.apply();
  write_text(folder / "users", "user\n");
  fs::remove(folder / "users-gone");
  const auto host = host_tree(folder);

  const auto result = box.rollback();
  Words named;
  for (const auto& path : result.changed_on_host) named.push_back(path.lexically_relative(folder));
  CHECK(named == Words{"added", "brief", "early", "late", "same", "users", "users-gone"});
  CHECK(sh(box, "cat early brief") == "one\none\n");
  CHECK(changed_paths(box.diff()) == Words{"brief!", "early!"});
  CHECK_FAILS(box.apply(), "conflict");
  CHECK(host_tree(folder) == host);
  CHECK(changed_paths(box.fork(1, {.checkpoint = "first"}).at(0).diff()) == Words{"brief!", "early!"});

  box.rollback(result.undo);
  CHECK(box.diff().changes.empty());
  box.rollback("first");
  box.apply({.force = true});
  CHECK(read_text(folder / "early") + read_text(folder / "late") + read_text(folder / "users") ==
        "one\ntwo\nuser\n");
}

TEST_CASE("work that an undo took back is unapplied again after a rollback") {
  const Rig rig;
  const auto folder = rig.folder("work");
  write_text(folder / "file", "host\n");
  auto box = rig.start({.mounts = {{folder}}, .discard_work = true});
  sh(box, "echo agent >file");
  box.apply();
  box.checkpoint();
  box.apply({.undo = true});
  box.rollback();
  CHECK_THAT(box.diff().patch(), Has("-host\n+agent\n"));
}

TEST_CASE("work that an undo takes back after a rollback is unapplied in the checkpoint that has it") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(
      "echo host | tee file >gone; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm "
      "first");
  user.start(GENERATE("cow", "copy"));
  const bool returns = GENERATE(false, true);
  user.must("checkpoint");
  user.as_agent("echo agent | tee file >new; rm gone");
  user.must("apply");
  user.must("rollback");
  user.must("apply", {"--undo"});
  REQUIRE(user.on_host("grep . *") == "file:host\ngone:host\n");
  if (returns) {
    user.must("rollback", {"before-rollback-2"});
    user.must("apply");
    user.must("stop");
  } else {
    CHECK_THAT(user.call("stop").err, Has("held unapplied work: before-rollback-2\n"));
    output_of(user.cli({"apply", rig.name + "@before-rollback-2"}));
  }
  CHECK(user.on_host("grep . *") == "file:agent\nnew:agent\n");
}

TEST_CASE("a version that a later apply has replaced comes back by a rollback and a forced apply") {
  const Rig rig;
  const auto folder = rig.folder("work");
  auto box = rig.start({.mounts = {{.host = folder, .mode = GENERATE(MountMode::cow, MountMode::copy)}},
                        .discard_work = true});
  sh(box, "echo good >file");
  box.apply();
  box.checkpoint();
  sh(box, "echo bad >file");
  box.apply();
  box.rollback();
  CHECK_FAILS(box.apply(), "conflict");
  box.apply({.force = true});
  CHECK(read_text(folder / "file") == "good\n");
}

TEST_CASE("stop keeps the commits that a rollback has replaced, unless they were fetched") {
  const Rig rig;
  const Caller user{rig};
  const std::string git = "git -c user.name=a -c user.email=a@b ";
  user.on_host("git init -q; " + git + "commit --allow-empty -qm first");
  user.start(GENERATE("cow", "copy"), devcontainer);
  const bool is_fetched = GENERATE(false, true);
  user.must("checkpoint");
  user.as_agent("git checkout -qb idea; echo idea >file; git add file; " + git +
                "commit -qm idea; git checkout -q -");
  if (is_fetched) user.must("fetch");
  user.must("rollback");
  const auto said = user.call("stop").err;
  CHECK(rig.leftovers() == (is_fetched ? "" : "\n" + (rig.state / "saved").string()));
  REQUIRE(contains(said, "before-rollback-2 held unfetched commits") != is_fetched);
  if (is_fetched) return;
  user.on_host(said.substr(said.find("git fetch")));
  CHECK(user.on_host("git show refs/sandboxctl/" + rig.name + "-kept/heads/idea:file") == "idea\n");
}

TEST_CASE("stop names the checkpoints with unapplied work, and the undo history keeps it") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("echo host | tee file >gone; echo cache >.gitignore");
  user.start(GENERATE("cow", "copy"));
  CHECK(user.must("checkpoint", {"clean"}) == "clean\n");
  user.as_agent("echo idea | tee file cache >new; rm gone");
  user.must("checkpoint", {"idea"});
  CHECK_THAT(user.call("rollback", {"clean"}).err,
             Has("undo that with: sandboxctl rollback " + rig.name + " before-rollback-3"));
  CHECK_THAT(run(user.cli({"apply", rig.name + "@idea"})).err, Has("for a sandbox that exists"));
  CHECK_THAT(user.call("stop").err, Has("held unapplied work: idea, before-rollback-3\n"));
  CHECK(rig.leftovers().empty());
  // A later sandbox of the same name does not hide them.
  user.start("cow");
  user.as_agent("touch empty");
  user.must("apply");
  user.must("stop");

  CHECK_THAT(run(user.cli({"diff", rig.name + "@clean"})).err,
             Has("name one of these:\n  before-rollback-3\n  idea"));
  output_of(user.cli({"apply", rig.name + "@idea"}));
  CHECK(user.on_host("grep . *") == "file:idea\nnew:idea\n");
  user.must("apply", {"--undo"});
  CHECK(user.on_host("grep . *") == "file:host\ngone:host\n");
}

TEST_CASE("checkpoints have sizes, can be removed, and outlast their sandbox only for a fork") {
  const Rig rig;
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .discard_work = true});
  sh(box, "head -c 4M /dev/urandom >large; cksum large >/tmp/sum");
  box.checkpoint("large");
  sh(box, "echo small >small");
  box.checkpoint("small", {.workspace = true});
  CHECK(box.checkpoints().at(0).bytes >= 4 * MiB);
  CHECK(box.checkpoints().at(1).bytes == 6);
  CHECK_THAT(output_of(rig.cli({"checkpoints", rig.name})), Has("6 B"));

  const auto before = disk_use(rig.state);
  auto forks = box.fork(3, {.checkpoint = "large", .name = rig.name + "-try"});
  CHECK(forks.back().name() == rig.name + "-try-3");
  CHECK(disk_use(rig.state) < before + (3 * MiB));
  CHECK_FAILS(box.fork(1, {.name = rig.name + "-try-2"}), "name_in_use");

  CHECK_FAILS(box.remove_checkpoints({"small", "other"}), "name one of these: large, small");
  output_of(rig.cli({"checkpoints", rig.name, "--remove", "large"}));
  CHECK(labels_of(box) == Words{"small"});
  box.stop();
  for (auto& fork : forks) {
    CHECK(sh(fork, "cksum large | cmp - /tmp/sum; gzip large && ls") == "large.gz\n");
    fork.stop();
  }
  CHECK(rig.leftovers().empty());
}

TEST_CASE("on the local engine, forks and rollbacks share the files of VOLUMEs and copies", "[local][root]") {
  Rig rig;
  const auto image = rig.derive_image(bare, "mkdir -m 777 /data", {"VOLUME /data"});
  const auto work = rig.folder("work");
  write_text(work / "file", "host\n");
  auto box =
      rig.start({.image = image, .mounts = {{.host = work, .mode = MountMode::copy}}, .durable = true});
  sh(box, "for top in /data .; do mkdir $top/old; head -c 4M /dev/urandom >$top/old/large; done");
  const auto probe = "stat -c '%n %a %u' /data . /data/* *; cksum /data/*/large */large";
  const auto expected = sh(box, probe);
  box.checkpoint();
  const auto written = [&](Sandbox& one) {
    return std::stoull(as_root(one, "du -csB1 /opt/sandboxctl/private/upper-* | tail -1"));
  };
  sh(box, "rm -r /data/old");
  box.rollback();
  CHECK(sh(box, probe) == expected);
  CHECK(written(box) < MiB);

  auto fork = std::move(box.fork(1, {.durable = true}).at(0));
  fork.detach();
  box.stop({.force = true});
  CHECK(sh(fork, probe) == expected);
  CHECK(as_root(fork, "ls -d /opt/sandboxctl/private/upper-* | wc -l") == "2\n");
  CHECK(changed_paths(fork.diff()) == Words{"old/large"});
  sh(fork, "mv /data/old /data/new; mv old new; echo fork >file");
  CHECK(written(fork) < MiB);
  const auto renamed = sh(fork, probe);
  fork.checkpoint();
  CHECK(fork.checkpoints().at(0).bytes < 9 * MiB);
  fork.rollback();
  fork.remove_checkpoints(labels_of(fork));

  // A reader and a resume must find the layers too.
  kill_container(fork.info().container_id);
  REQUIRE(eventually([&] { return rig.manager.inspect(fork.name()).state == "saved"; }));
  CHECK(changed_paths(rig.manager.diff(fork.name())) == Words{"file", "new/large"});
  fork = rig.manager.resume(fork.name());
  CHECK(sh(fork, probe) == renamed);
  fork.stop({.force = true});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a wrong label is refused by name, and an rw mount says that it is not covered") {
  const Rig rig;
  const Caller user{rig};
  user.start("rw");
  CHECK_THAT(user.call("rollback").err, Has("no checkpoint that you took"));
  CHECK_THAT(user.call("checkpoint", {"--workspace"}).err, Has("no cow or copy mount"));
  for (const auto* label : {"../x", "a b", "a+b", "-"})
    CHECK_THAT(user.call("checkpoint", {label}).err, Has("not a valid label"));
  CHECK_THAT(user.call("checkpoint", {""}).err, Has("is empty"));
  CHECK_THAT(user.call("checkpoint", {"a"}).err, Has("do not cover the rw mount /workspace"));
  CHECK_THAT(user.call("checkpoint", {"a"}).err, Has("has a checkpoint 'a' already"));
  CHECK_THAT(user.call("rollback", {"b"}).err, Has("name one of these: a"));
  CHECK_THAT(user.call("fork", {"--from", "b"}).err, Has("name one of these: a"));

  user.as_agent("echo later >file");
  CHECK_THAT(user.must("rollback", {"--json"}), Has(R"("not_covered":[")" + user.work.string()));
  CHECK(user.as_agent("cat file") == "later\n");
}

TEST_CASE("a rollback mends a root that the agent has wiped") {
  const Rig rig;
  auto box = rig.start({.root = true});
  box.checkpoint();
  box.shell("rm -rf /etc /usr /opt");
  box.rollback();
  CHECK(sh(box, "id -u") == "0\n");
}

TEST_CASE("a checkpoint sees a write through a mapping, which changes no time") {
  const Rig rig;
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  auto box = rig.start(
      {.image = devcontainer, .mounts = {{.host = rig.folder("work"), .mode = mode}}, .discard_work = true});
  // The copy of a fork may be an overlay.
  sh(box, "echo shared >shared");
  if (mode == MountMode::copy) box = std::move(box.fork(1).at(0));
  const auto writer = box.spawn({"python3", "-uc", R"(
import mmap, os, sys
maps = []
for path in ("/tmp/mapped", "/workspace/mapped"):
    with open(path, "w+b") as file:
        file.truncate(1)
        maps.append(mmap.mmap(file.fileno(), 1))
for line in sys.stdin:
    for one in maps: one[0] = ord(line[0])
    os.write(1, b".")
)"});
  for (const std::uint64_t step : {0, 1}) {
    writer.write(std::to_string(step) + "\n");
    REQUIRE(writer.read(step, 60s).data == ".");
    box.checkpoint();
  }
  box.rollback();
  CHECK(sh(box, "cat /tmp/mapped mapped") == "11");
}

TEST_CASE("calls from other threads wait for a rollback, or fail with its processes, and then go on") {
  const Rig rig;
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .discard_work = true});
  sh(box, "echo one | tee /tmp/file >file");
  box.checkpoint();
  Words seen;
  {
    const std::jthread reader{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        failure_of([&] { seen.push_back(box.exec({"cat", "file", "/tmp/file"}).out); });
        if (std::ranges::count(rig.manager.list(), rig.name, &SandboxSummary::name) != 1)
          seen.emplace_back("not listed");
      }
    }};
    for (int round = 0; round < (is_on_local_engine() ? 10 : 1); ++round) box.rollback("1");
  }
  std::erase(seen, "one\none\n");
  CHECK(seen == Words{});
}

TEST_CASE("an ordinary user's forks share a layer, also with root's files and renamed folders in it",
          "[docker][root]") {
  const Rig rig;
  const Caller user{rig, 1000};
  user.on_host("mkdir src; echo host >src/file");
  user.start("cow");
  user.as_agent("head -c 4M /dev/urandom >large; mv src lib; mkdir own; echo agent >own/file");
  user.must("exec", {"-u", "root", "--", "sh", "-c", "mkdir -m 755 roots; echo root >roots/file"});
  user.must("checkpoint");
  const auto before = disk_use(user.home);
  const auto fork = rig.name + "-fork";
  user.must("fork", {"--from", "1", "--name", fork});
  CHECK(disk_use(user.home) < before + (3 * MiB));
  CHECK(run(user.cli({"diff", fork, "--stat"})).out == user.must("diff", {"--stat"}));

  const auto probe = "stat -c '%n %u' */ */*; cat */*";
  const auto expected = user.as_agent(probe);
  CHECK(run(user.cli({"shell", fork, "-c", probe})).out == expected);
  output_of(user.cli({"shell", fork, "-c", "mv own mine; rm -r lib; mkdir lib; rm large"}));
  CHECK(output_of(user.cli({"diff", fork, "--stat"})) ==
        "mine/file  | 1 +\n roots/file | 1 +\n src/file   | 1 -\n 3 files changed, 2 insertions(+), 1 "
        "deletion(-)");
  user.as_agent("rm -r lib own");
  user.must("rollback");
  CHECK(user.as_agent(probe) == expected);
  output_of(user.cli({"stop", "--force", rig.name, fork}));
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
