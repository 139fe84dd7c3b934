// What diff shows and apply writes when the user goes on editing.
#include <sys/stat.h>

#include "base/rollback.h"
#include "support/caller.h"
#include "support/small_disk.h"

namespace sandboxctl::test {

TEST_CASE("a diff has only the agent's changes, and apply merges both sides' lines") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  CAPTURE(uid, mode);
  const Rig rig;
  const Caller user{rig, uid};
  user.on_host(R"(git init -q; mkdir d; seq 5 | tee a.txt dirty d/old >run; echo 1 >short; git add .
                  git commit -qm first; echo before >>dirty; seq 5 >untracked)");
  user.start(mode);
  user.as_agent("sed -i 1s/1/agent/ a.txt dirty untracked run short; rm -r d; mkdir d; echo new >d/new");
  user.on_host("echo user | tee -a a.txt dirty untracked short >d/notes; chmod +x run");

  const auto patch = user.must("diff");
  CHECK_THAT(patch,
             Has("-1\n+agent\n") && Has("a/d/old") && !Has("user") && !Has("notes") && !Has("+before"));
  const auto outcome = "grep -r '' a.txt dirty untracked d | sort";
  write_text(user.home / "patch", user.must("diff", {"a.txt", "dirty", "untracked", "d"}));
  const auto patched =
      user.on_host(std::string{"cp -a . ../twin; cd ../twin; git apply ../patch; "} + outcome);

  user.must("apply");
  CHECK(user.on_host(outcome) == patched);
  CHECK(user.on_host("echo $(cat a.txt dirty short) d/*; test -x run; head -1 run") ==
        "agent 2 3 4 5 user agent 2 3 4 5 before user agent user d/new d/notes\nagent\n");
  CHECK(user.must("diff").empty());

  // Later edits count from that apply.
  user.as_agent("sed -i s/3/three/ a.txt");
  user.on_host("sed -i s/4/four/ a.txt");
  CHECK_THAT(user.must("diff"), Has("-3\n+three\n") && !Has("four") && !Has("+agent"));
  user.must("apply");
  CHECK(user.on_host("echo $(cat a.txt)") == "agent 2 three four 5 user\n");
  user.must("stop");
}

TEST_CASE("what the agent has seen of the user's edits is in no diff") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("seq 9 >file");
  user.start("cow");
  user.on_host("echo seen >>file");
  user.as_agent("sed -i 1s/1/agent/ file");
  user.on_host("sed -i 5s/5/unseen/ file");
  CHECK_THAT(user.must("diff"), Has("+agent") && !Has("seen"));
  user.must("apply");
  CHECK(user.on_host("echo $(cat file)") == "agent 2 3 4 unseen 6 7 8 9 seen\n");
}

TEST_CASE("a touch or a switch of branches and back is no conflict") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host(
      R"(git init -qb main; mkdir d; printf '\0old' | tee binary gone >d/inner; git add .; git commit -qm first
                  git checkout -qb other; git rm -qr d gone; echo x >binary; git commit -qam other; git checkout -q main
                  printf '\0old' >untracked)");
  user.start(mode);
  user.as_agent(R"(printf '\0new' | tee binary untracked >d/inner; rm gone)");
  user.on_host("git checkout -q other; git checkout -q main; touch untracked");
  CHECK(user.must("apply") == "modified  binary\nmodified  d/inner\ndeleted   gone\nmodified  untracked\n");
}

TEST_CASE("edits merge in a repository that is scanned only after the start") {
  const Rig rig;
  const Caller user{rig};
  // Long names make the index large, and the files that are missing keep the test quick.
  user.on_host(R"(git init -q; seq 9 | tee zz >dirty; git add .; git commit -qm first; echo before >>dirty
                  printf "100644 $(git rev-parse :zz)\t%0200d\n" {1..9000} | git update-index --index-info)");
  user.start("cow");
  user.as_agent("sed -i 1s/1/agent/ zz dirty");
  user.on_host(
      "flock $SANDBOXCTL_STATE_DIR/*/mounts/0/git/0/dirty-after-start-1 true; echo user | tee -a zz >>dirty");
  CHECK_THAT(user.call("apply").err, Has("1 conflict with the host's files:\n  dirty\n"));
  user.must("apply", {"zz"});
  CHECK(user.on_host("sed -n '1p;$p' zz") == "agent\nuser\n");
}

TEST_CASE("a change whose start is not known is a conflict, and in no patch that applies") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("echo big/ >.gitignore; git init -q; mkdir big; seq 9 | tee big/edited >big/deleted");
  user.start("cow");
  user.as_agent("sed -i 1d big/edited; rm big/deleted");
  user.on_host("echo user | tee -a big/edited >>big/deleted");
  for (const auto* path : {"big/edited", "big/deleted"}) {
    const auto shown = user.call("diff", {"--all", path});
    if (shown.out.empty()) continue;
    CHECK_THAT(shown.err, Has("conflict"));
    CHECK(run(user.program({"git", "apply"}), shown.out).status != 0);
  }
  CHECK(user.call("apply", {"--all"}).status == 125);
  CHECK(user.on_host("tail -qn1 big/*") == "user\nuser\n");
}

TEST_CASE("apply refuses what a background job has changed since the diff, until a command has run",
          "[docker]") {
  const Rig rig;
  const Caller user{rig};
  user.start("cow");
  user.as_agent(
      "mkfifo /tmp/go; echo shown >file; (while read </tmp/go; do echo $REPLY | tee file >new; done) "
      "&>/dev/null &");
  const auto write_behind = [&](const std::string& text) {
    output_of({"docker", "exec", "--user", "agent", rig.container, "bash", "-c",
               "echo " + text + " >/tmp/go; until grep -qs " + text +
                   " /workspace/file /workspace/new && [ \"$(cat /workspace/{file,new} | uniq)\" = " + text +
                   " ]; do :; done"});
  };
  CHECK_THAT(user.must("diff"), Has("+shown"));
  write_behind("unseen");
  CHECK_THAT(user.call("apply").err, Has("since the last diff:\n  file\n  new\n"));
  CHECK(host_tree(user.work).empty());

  CHECK_THAT(user.must("diff"), Has("+unseen"));
  user.must("apply");
  write_behind("later");
  user.as_agent("true");
  user.must("apply");
  CHECK(read_text(user.work / "file") == "later\n");
}

TEST_CASE("counting a large sparse file reads none of it, and apply keeps its holes") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("truncate -s 64M image");
  user.start("cow");
  user.as_agent("printf end | dd of=image bs=1 seek=33554432 conv=notrunc status=none");
  const auto bytes_received = [&] {
    const auto log = user.home / "calls";
    const auto stopped =
        run(user.program({"ASAN_OPTIONS=detect_leaks=0", "strace", "-fo", log, "-e", "read,recvfrom,recvmsg",
                          beside_tests("sandboxctl"), "stop", rig.name}));
    const auto total = output_of({"awk", "$NF ~ /^[0-9]+$/ { sum += $NF } END { printf \"%d\", sum }", log});
    return std::pair{stopped.status, std::stoull(total)};
  };
  const auto refused = bytes_received();
  CHECK(refused.first == 125);
  CHECK(refused.second < 8 * MiB);

  user.must("apply");
  struct stat status{};
  REQUIRE(::stat((user.work / "image").c_str(), &status) == 0);
  CHECK(fs::file_size(user.work / "image") == 64 * MiB);
  CHECK(status.st_blocks < 2048);
  CHECK(user.on_host("tr -d '\\0' <image") == "end");
  const auto stopped = bytes_received();
  CHECK(stopped.first == 0);
  CHECK(stopped.second < 8 * MiB);
}

TEST_CASE("a full state folder is named as the cause, and loses nothing", "[root]") {
  const Rig rig;
  const SmallDisk disk{rig.folder("state")};
  const Caller user{rig};
  const Rollback stop{[&] { run(user.cli({"stop", "--force", rig.name})); }};
  user.on_host("echo old >file");
  user.start("copy");
  user.as_agent("echo agent >file");
  disk.fill();
  CHECK_THAT(user.call("apply").err, Has("No space left") && Has(rig.state.string()) && !Has("--max-size"));
  CHECK(read_text(user.work / "file") == "old\n");
  disk.make_room();
  user.must("apply");
  CHECK(read_text(user.work / "file") == "agent\n");
}

TEST_CASE("when the folder's disk fills, a renamed file keeps its old name, and what was done is listed",
          "[root]") {
  const Rig rig;
  const SmallDisk disk{rig.folder("home/work")};
  const Caller user{rig};
  user.on_host("head -c 5M /dev/urandom >old");
  const auto before = host_tree(user.work);
  user.start("copy");
  user.as_agent("mv old renamed; echo small >first");
  CHECK_THAT(user.call("apply").err, Has("No space left") && Has("1 of 3 changes were applied:\n  first\n"));
  CHECK(differences(host_tree(user.work), before) == Words{"first"});
  CHECK(user.must("diff", {"--stat"}).starts_with(" old => renamed |"));
}

TEST_CASE("saved work applies after a rebase and a gc, and is exported once its folder has gone") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(R"(git init -qb main; seq 9 >file; git add .; git commit -qm first; git branch base
                  sed -i s/9/nine/ file; git commit -qam second)");
  for (const auto* name : {"-kept", "-exported"}) {
    output_of(
        user.cli({"run", "--mount", ".", "--name", rig.name + name, "--image", devcontainer, "--network",
                  "none", "-c", "sed -i 1s/1/agent/ file; git commit -qam agent; echo loose >new"}));
  }
  const Rollback drop{
      [&] { run(user.cli({"stop", "--force", rig.name + "-kept", rig.name + "-exported"})); }};
  user.on_host(R"(git checkout -q base; sed -i s/5/five/ file; git commit -qam base; git checkout -q main
                  git rebase -q base; git reflog expire --expire=now --all; rm .git/ORIG_HEAD; git gc -q --prune=now)");
  CHECK_THAT(output_of(user.cli({"diff", rig.name + "-kept"})),
             Has("+agent") && !Has("five") && !Has("nine"));
  output_of(user.cli({"apply", rig.name + "-kept"}));
  CHECK(user.on_host("echo $(cat file new)") == "agent 2 3 4 five 6 7 8 nine loose\n");

  const Caller elsewhere{rig, ::geteuid(), "other"};
  fs::remove_all(user.work);
  CHECK_THAT(run(elsewhere.cli({"apply", rig.name + "-exported"})).err,
             Has("is gone") && Has("sandboxctl export"));
  output_of(elsewhere.cli({"export", rig.name + "-exported", "out"}));
  CHECK(elsewhere.on_host(
            "cd out; echo $(cat files/*); git clone -q *.bundle clone; git -C clone log --format=%s") ==
        "agent 2 3 4 5 6 7 8 nine loose\nagent\nsecond\nfirst\n");
  CHECK_THAT(read_text(elsewhere.work / "out/changes.patch"), Has("-1\n+agent\n"));
  fs::create_directory(user.work);
}

}  // namespace sandboxctl::test
