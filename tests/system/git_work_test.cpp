// What counts as work in the agent's repositories, and how `fetch` and `merge` bring it to the user's.
#include "base/sha256.h"
#include "support/caller.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

constexpr auto git_project = R"(
  git init -qb main; seq 20 >file; echo one >other; echo out/ >.gitignore; git add .; git commit -qm first
)";

constexpr auto git_submodule = R"(
  git init -qb main ../origin; (cd ../origin; seq 20 >code; git add .; git commit -qm origin)
  git -c protocol.file.allow=always submodule -q add ../origin sub; git commit -qm submodule
)";

// A sandbox with git, on a folder that a script has filled. In each script, $R is the folder of fetched refs.
struct GitBox {
  explicit GitBox(const std::string& setup, const std::string& mode = "cow", uid_t uid = ::geteuid(),
                  const std::string& folder = "work", const Words& flags = {})
      : user(rig, uid, folder) {
    user.env.push_back("R=refs/sandboxctl/" + rig.name);
    user.on_host(setup);
    user.start(mode, devcontainer, flags);
  }

  std::string host(const std::string& script) const { return user.on_host(script); }
  std::string agent(const std::string& script) const {
    return user.must("exec", {"--env", "EMAIL=agent@example.invalid", "--", "bash", "-ec", script});
  }
  [[nodiscard]] std::string refusal(const std::string& verb, const Words& arguments = {}) const {
    const auto finished = user.call(verb, arguments);
    return finished.status == 0 ? "(it succeeded)" : finished.err;
  }

  Rig rig;
  Caller user;
};

// An ordinary user has `cow`, and this process `copy`.
uid_t caller_for_mode(const std::string& mode) {
  return mode == "cow" ? possible_callers().back() : ::geteuid();
}

std::string lfs_path_of(const std::string& content) {
  const auto id = sha256_hex(content);
  return ".git/lfs/objects/" + id.substr(0, 2) + "/" + id.substr(2, 2) + "/" + id;
}

// Does what git-lfs would, which the image lacks.
std::string commit_lfs_file(const std::string& name, const std::string& content) {
  const auto path = lfs_path_of(content);
  return "mkdir -p $(dirname " + path + "); printf " + content + " >" + path +
         "; printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:" + sha256_hex(content) +
         "\\nsize " + std::to_string(content.size()) + "\\n' >" + name + "; git add " + name +
         "; git commit -qm " + name + "\n";
}

}  // namespace

TEST_CASE("every kind of git work blocks stop until it is fetched, also with no container") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{std::string{git_project} + git_submodule, mode, caller_for_mode(mode)};
  box.agent(R"(
    git tag light; git checkout -qb big
  )" + commit_lfs_file("model", "weights") +
            R"(
    git checkout -q main; git notes add -m noted
    echo older >file; git stash -q; echo newer >file; git stash -q
    git worktree add -q --detach /tmp/tree; git -C /tmp/tree commit -q --allow-empty -m elsewhere
    git checkout -q --detach; git commit -q --allow-empty -m detached; git gc -q
    echo staged >other; git add other; echo one >other
    git -C sub commit -q --allow-empty -m inner
    git init -qb trunk new/lib; cd new/lib; echo code >code; git add .; git commit -qm made; git branch side)");
  box.user.must("apply");
  const auto refused = box.refusal("stop");
  for (const auto* name : {"big", "notes/commits", "tags/light", "stash@{0}", "stash@{1}", "HEAD",
                           "worktrees/tree/HEAD", "sub: main", "new/lib: side"}) {
    CHECK_THAT(refused, Has(name));
  }

  remove_container(box.rig.container);
  box.user.must("fetch");
  CHECK(box.host("git show $R/stash:file $R/stash-1:file $R/index:other") == "newer\nolder\nstaged\n");
  CHECK(box.host("git log --no-walk=unsorted --format=%s $R/HEAD $R/worktrees/tree/HEAD $R/tags/light") ==
        "detached\nelsewhere\nsubmodule\n");
  CHECK(box.host("git grep -h . $R/notes/commits") == "noted\n");
  CHECK(read_text(box.user.work / lfs_path_of("weights")) == "weights");
  CHECK(box.host("git -C sub log -1 --format=%s $R/main") == "inner\n");
  CHECK(box.host("cd new/lib; git status -sb; git branch; ls -A; test ! -e .git/hooks") ==
        "## trunk\n  side\n* trunk\n.git\ncode\n");
  CHECK(box.host("git fsck --no-dangling; git log -1 --format=%s; git stash list") == "submodule\n");
  CHECK_THAT(box.refusal("stop"), !Has("unfetched"));
  CHECK_THAT(box.refusal("diff"), Has("no sandbox"));
}

TEST_CASE("what the agent started with, plain staging and dependencies are not git work") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{std::string{git_project} + R"(
    git checkout -qb doomed; git commit -q --allow-empty -m doomed; git tag -am old old; git checkout -q main
    echo stashed >file; git stash -q; echo staged >other; git add other; echo later >other)",
                   mode, caller_for_mode(mode)};
  box.host(R"(git branch -qD doomed; git tag -d old; git stash drop -q; git reset -q
              git reflog expire --expire=now --all; git gc -q --prune=now)");
  box.agent(R"(
    git status -s; git branch another; echo edit >file; echo new >new; git add file new; touch new
    mkdir out; echo forced >out/forced; git add -f out/forced
    git clone -q . out/clone; git init -q node_modules/p; git -C node_modules/p commit -q --allow-empty -m p)");
  const auto applied = box.user.must("apply");
  CHECK_THAT(applied, Has("out/forced") && !Has("out/clone"));
  CHECK(box.host("git for-each-ref refs/sandboxctl").empty());
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("commits in the agent's shallow and partial clones are work, in a package folder too") {
  const GitBox box{std::string{git_project} + "echo .venv >>.gitignore; git commit -qam ignore"};
  box.agent(R"(
    git init -qb main /tmp/origin; cd /tmp/origin; git config uploadpack.allowFilter true
    for n in 1 2 3; do echo $n >code; git add .; git commit -qm v$n; git tag -am v$n v$n; done; git branch old v1
    cd /workspace
    git clone -q --filter=blob:none file:///tmp/origin .venv/src/untouched
    git clone -q --filter=blob:none file:///tmp/origin .venv/src/partial; git -C .venv/src/partial checkout -q v2
    git clone -q --filter=tree:0 file:///tmp/origin treeless
    git clone -q --depth 1 file:///tmp/origin shallow
    for clone in .venv/src/partial treeless shallow; do echo fix >>$clone/code; git -C $clone commit -qam fix; done)");
  box.user.must("apply");
  CHECK_THAT(box.refusal("stop"),
             Has(".venv/src/partial: HEAD") && Has("treeless: main") && !Has("untouched"));
  box.user.must("fetch");
  const auto newest = [&](const std::string& clone) {
    return box.host("cd " + clone + "; git fsck --no-dangling; git log --format=%s; git show HEAD:code");
  };
  CHECK(newest(".venv/src/partial") == "fix\nv2\n2\nfix\n");
  CHECK(newest("treeless") == "fix\nv3\n3\nfix\n");
  CHECK(newest("shallow") == "fix\nv3\n3\nfix\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("merge lands commits in the user's partial clone, and asks its remote for nothing") {
  const std::string filter = GENERATE("blob:none", "tree:0");
  const GitBox box{R"(
    git init -qb main ../origin; cd ../origin; git config uploadpack.allowFilter true
    for n in 1 2 3; do seq $n 20 >code; git add .; git commit -qm v$n; done
    cd ../work; git clone -q --filter=)" +
                   filter + R"( file://$HOME/origin .; rm -rf ../origin)"};
  box.agent("sed -i 1s/.*/agent/ code; git commit -qam agent");
  box.host("echo mine >>code; git commit -qam mine");
  box.user.must("merge");
  CHECK(box.host("git status -s; git show HEAD:code | sed -n '1p;$p'") == "agent\nmine\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("staged content that is nowhere else is work, also with SHA-256 ids") {
  const GitBox box{"git init -q --object-format=sha256; echo one >file; git add .; git commit -qm first"};
  box.agent("echo two >file; git add file; echo one >file");
  CHECK_THAT(box.refusal("stop"), Has("unfetched commits on index"));
  box.user.must("fetch");
  CHECK(box.host("git show $R/index:file") == "two\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("fetch finds room for names that clash, and keeps what it replaces") {
  const GitBox box{std::string{git_project} + R"(
    git update-ref $R/a/b $(git commit-tree -m earlier-ab HEAD:); git update-ref $R/main $(git commit-tree -m earlier HEAD:))"};
  box.agent(R"(
    for name in a stash tags index; do git branch $name $(git commit-tree -p HEAD -m on-$name HEAD:); done
    git commit -q --allow-empty -m on-main; git tag v1; echo stashed >file; git stash -q
    echo staged >other; git add other; echo one >other)");
  CHECK_THAT(box.refusal("stop"), Has("stash@{0}"));
  box.user.must("fetch");
  CHECK(box.host("git for-each-ref --format='%(refname:lstrip=3)' $R | xargs") ==
        "a index index-2 main stash stash-2 tags tags-v1-2\n");
  CHECK(box.host("git for-each-ref --format='%(subject)' $R.old | sort | xargs") == "earlier earlier-ab\n");
  CHECK(box.user.must("fetch", {"--json"}).find("refs/") == std::string::npos);
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("fetch takes nothing but checked objects from a hostile git folder") {
  const GitBox box{std::string{git_project} + R"(
    git init -q ../private; git -C ../private commit -q --allow-empty -m private; ln -s ../private link)"};
  const auto home = box.user.home.string();
  const auto secret = box.host("git -C ../private rev-parse HEAD").substr(0, 40);
  box.agent("H=" + home + "; S=" + secret + R"(
    git commit -q --allow-empty -m good; git init -q lib; cd lib; echo '* filter=x' >.gitattributes
    git add .; git commit -qm lib; cd ..
    for folder in .git lib/.git; do
      mkdir -p $folder/hooks; printf '#!/bin/sh\ntouch %s/ran\n' $H >$folder/hooks/reference-transaction
      chmod +x $folder/hooks/*
      printf '[core]\nfsmonitor = touch %s/ran\n[filter "x"]\nclean = touch %s/ran\n' $H $H >>$folder/config
    done
    echo $H/private/.git/objects >>.git/objects/info/alternates; echo $H/private/.git >.git/commondir
    echo $S >.git/refs/heads/stolen; ln -s /etc/passwd .git/refs/heads/link; mkfifo .git/refs/heads/pipe
    echo "$S refs/heads/../../../escape" >>.git/packed-refs
    mkdir away; echo gitdir: $H/private/.git >away/.git)");
  CHECK_THAT(box.refusal("fetch"), Has("all was taken but stolen"));
  CHECK(box.host("git for-each-ref --format='%(subject)' $R; git -C lib log --format=%s") == "good\nlib\n");
  CHECK(box.host("git cat-file -e " + secret + " || echo absent; grep touch {.,lib}/.git/config || :") ==
        "absent\n");

  box.agent(
      "rm .git/commondir .git/refs/heads/{stolen,pipe,link}; sed -i /escape/d .git/packed-refs; rm link; git "
      "init -q link; "
      "git -C link commit -q --allow-empty -m through");
  CHECK_THAT(box.refusal("fetch"), Has("is a file or a link"));
  CHECK(box.host("git -C ../private for-each-ref refs/sandboxctl").empty());

  box.agent("rm -r link .git/hooks\n" + commit_lfs_file("model", "weights") + "echo forged >" +
            lfs_path_of("weights"));
  CHECK_THAT(box.refusal("fetch"), Has("does not have the content that its name says"));
  CHECK(!fs::exists(box.user.work / lfs_path_of("weights")));
  CHECK(box.host("git log -1 --format=%s $R/main") == "good\n");
  CHECK(!fs::exists(box.user.home / "ran"));
}

TEST_CASE("a bundle is self-contained once the user's folder has gone") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(git_project);
  auto box = rig.start({.image = devcontainer, .mounts = {{.host = user.work, .mode = MountMode::copy}}});
  sh(box, "export EMAIL=agent@example.invalid\n" + commit_lfs_file("model", "weights"));
  user.on_host("rm -rf .git");
  const auto saved = box.save_work();
  REQUIRE(saved.bundles.size() == 1);
  CHECK(user.on_host("git clone -qb main " + saved.bundles[0].string() +
                     " ../again; git -C ../again log --format=%s") == "model\nfirst\n");
  CHECK(read_text(fs::path{saved.bundles[0]}.replace_extension(".lfs") / lfs_path_of("weights").substr(9)) ==
        "weights");
}

TEST_CASE("merge lands the commits, with the uncommitted rest and the user's edits on top") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{git_project, mode, caller_for_mode(mode)};
  box.agent("sed -i 1s/.*/agent/ file; git mv other moved; git commit -qam second; echo rest >rest");
  box.host(R"(sed -i 20s/.*/staged/ file; git add file
    printf '#!/bin/sh\ntouch ../ran\n' | tee .git/hooks/{post-merge,reference-transaction,post-index-change} >/dev/null
    chmod +x .git/hooks/*)");
  box.user.must("merge");
  CHECK(!fs::exists(box.user.home / "ran"));
  CHECK(box.host("git log --format=%s; git status -s") == "second\nfirst\nM  file\n?? rest\n");
  CHECK(box.host("git show :file | sed -n '1p;20p'") == "agent\nstaged\n");

  box.host("git commit -qm mine");
  box.agent("git add rest; git commit -qm third; echo more >>rest");
  box.user.must("apply");
  box.user.must("fetch");
  box.user.must("merge");
  const auto state =
      "git log -1 --format='%an %s'; git log --no-walk=unsorted --format=%s HEAD^1 HEAD^2; git status -s";
  CHECK(box.host(state) == "User Merge the agent's commits\nmine\nthird\n M rest\n");
  box.user.must("merge");
  CHECK(box.host(state) == "User Merge the agent's commits\nmine\nthird\n M rest\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("merge replays the agent's commits after the user has rebased and pruned") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{std::string{git_project} + "echo secret >leak; git add leak; git commit -qm leak", mode,
                   caller_for_mode(mode)};
  box.agent("for word in a b; do sed -i 1s/.*/$word/ file; git commit -qam $word; done");
  box.host(R"(git reset -q --hard HEAD~; sed -i 20s/.*/mine/ file; git commit -qam mine
              git reflog expire --expire=now --all; git gc -q --prune=now)");
  box.user.must("merge");
  box.user.must("merge");
  CHECK(box.host("git log --format=%s | xargs; git status -s; git fsck --no-dangling") == "b a mine first\n");

  box.host("git reset -q --soft HEAD~2; git commit -qm squashed");
  box.agent("sed -i 1s/.*/c/ file; git commit -qam c");
  box.user.must("merge");
  CHECK(box.host("git log --format=%s | xargs; git status -s; sed -n '1p;20p' file") ==
        "c squashed mine first\nc\nmine\n");
}

TEST_CASE("merge leaves out the old commits of another branch that the user has rewritten") {
  const GitBox box{std::string{git_project} +
                   "git checkout -qb topic; echo two >other; git commit -qam old; git checkout -q main"};
  box.agent("git checkout -q topic; echo a >a; git add a; git commit -qm a");
  box.host("git checkout -q topic; git commit -q --amend -m reworded");
  box.user.must("merge");
  CHECK(box.host("git log --format=%s | xargs; git status -s") == "a reworded first\n");
}

TEST_CASE("merge refuses what it cannot land, and changes nothing") {
  const GitBox box{
      std::string{git_project} + "echo A=1 >vars; git add vars; git commit -qm vars; git branch taken",
      "cow",
      ::geteuid(),
      "work",
      {"--env-file", "vars"}};
  const auto state = "git for-each-ref refs/heads; cat .git/HEAD file vars; git ls-files -s; ls";
  const auto check_refused = [&](const std::string& reason, const Words& arguments = {}) {
    const auto before = box.host(state);
    CHECK_THAT(box.refusal("merge", arguments), Has(reason));
    CHECK(box.host(state) == before);
  };
  box.agent("sed -i 1s/.*/agent/ file; git commit -qam second; touch rest");
  check_refused("already has the branch 'taken'", {"--branch", "taken"});
  check_refused("is not a name for a branch", {"--branch", "a..b"});
  box.host("touch .git/index.lock");
  check_refused("the index is locked");
  box.host("rm .git/index.lock; git rev-parse HEAD >.git/MERGE_HEAD");
  check_refused("is in progress");
  box.host("rm .git/MERGE_HEAD; sed -i 1s/.*/mine/ file; git commit -qam mine; git show HEAD~:file >file");
  check_refused("conflict with yours:\n  file", {"--branch", "new"});

  box.host("git reset -q --hard HEAD~");
  box.agent("echo A=2 >vars; git commit -qam vars; echo A=1 >vars");
  CHECK_THAT(box.user.call("fetch").err, Has("vars"));
  check_refused("the sandbox was started from:\n  vars");

  box.agent(R"(git reset -q --hard HEAD~; tree=$(git rev-parse HEAD:)
    for level in $(seq 9); do tree=$(for n in $(seq 10); do printf '040000 tree %s\t%s\n' $tree $n; done | git mktree); done
    git update-ref HEAD $(git commit-tree -p HEAD -m bomb $tree))");
  check_refused("has over 5000000 paths");
}

TEST_CASE("merge lands on a new branch, a detached HEAD and an unborn branch") {
  const GitBox box{"git init -qb main"};
  box.agent("echo a >a; git add a; git commit -qm a");
  box.user.must("merge");
  CHECK(box.host("git status -sb; git log --format=%s") == "## main\na\n");

  box.agent("echo b >b; git add b; git commit -qm b");
  box.user.must("merge", {"--branch", "review"});
  box.user.must("merge", {"--branch", "review"});
  CHECK(box.host("git status -sb; git log --no-walk=unsorted --format=%s review main") ==
        "## review\nb\na\n");

  box.host("git checkout -q --detach");
  box.agent("git checkout -q --detach; echo c >c; git add c; git commit -qm c");
  box.user.must("merge");
  CHECK(box.host("git status -s; git log --no-walk=unsorted --format=%s HEAD review") == "c\nb\n");
}

TEST_CASE("merge lands the commits of submodules and nested repositories") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{std::string{git_project} + git_submodule, mode, caller_for_mode(mode)};
  box.agent(R"(sed -i 1s/.*/agent/ sub/code; git -C sub commit -qam inner; git commit -qam outer
               git init -qb main lib; cd lib; echo a >a; git add a; git commit -qm made; echo rest >>a)");
  box.host("sed -i 20s/.*/mine/ sub/code; git -C sub commit -qam mine; git commit -qam bump");
  box.user.must("merge");
  CHECK(box.host("git status -s; git -C sub status -s; git -C lib status -s") == "?? lib/\n M a\n");
  CHECK(box.host("git -C sub show $(git rev-parse HEAD:sub):code | sed -n '1p;20p'") == "agent\nmine\n");
  box.agent("git -C lib commit -qam more");
  box.user.must("merge");
  CHECK(box.host("git -C lib status -s; git -C lib log --format=%s") == "more\nmade\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("merge and fetch graft a subfolder's commits onto the whole repository") {
  const std::string mode = GENERATE("cow", "copy");
  const GitBox box{"seq 20 >code; cd ../..; " + std::string{git_project}, mode, caller_for_mode(mode),
                   "work/apps/web"};
  box.agent(R"(sed -i 1s/.*/a/ code; git commit -qam a; git tag -am v1 v1
               echo stashed >code; echo loose >loose; git stash -qu)");
  box.user.must("fetch");
  CHECK(box.host("git diff --name-only HEAD $R/tags/v1; git log --format=%s $R/main") ==
        "apps/web/code\na\nfirst\n");
  CHECK(box.host("git stash show -u --name-only $R/stash") == "apps/web/code\napps/web/loose\n");
  const auto first = box.host("git rev-parse $R/main");

  box.agent("echo b >b; git add b; git commit -qm b");
  box.user.must("merge");
  CHECK(box.host("git rev-parse HEAD~") == first);
  CHECK(box.host("git status -s; git ls-tree -r --full-tree --name-only HEAD | xargs") ==
        ".gitignore apps/web/b apps/web/code file other\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("merge grafts a subfolder's commits after the user has rewritten the start") {
  const GitBox box{"seq 20 >code; cd ..; " + std::string{git_project}, "cow", ::geteuid(), "work/web"};
  box.agent("sed -i 1s/.*/a/ code; git commit -qam a");
  box.host(R"(sed -i 20s/.*/mine/ code; echo two >../other; git commit -qa --amend -m amended
              git reflog expire --expire=now --all; git gc -q --prune=now)");
  box.user.must("merge");
  CHECK(box.host("git log --format=%s; git status -s; sed -n '1p;20p' code; cat ../other") ==
        "a\namended\na\nmine\ntwo\n");
}

TEST_CASE("merge can be run again after a kill at each of its writes to the repository") {
  const GitBox box{git_project};
  box.agent("sed -i 1s/.*/agent/ file; git commit -qam second; touch rest");
  // This git ends its parent once it has done the first step of a kind that it has not seen yet.
  box.host(R"(mkdir ../bin ../seen; cat >../bin/git <<'END'
#!/bin/bash
/usr/bin/git "$@"; status=$?
step=$(grep -oE -e 'index-pack|update-index|symbolic-ref -m|-m sandboxctl [a-z: ]*' <<<"$*" | tr -dc a-z)
[[ $PWD == */work && $step ]] && mkdir "$PWD/../seen/$step" 2>/dev/null && kill -9 $PPID
exit $status
END
    chmod +x ../bin/git; sed -i 20s/.*/mine/ file; git commit -qa --amend -m amended; sed -i 10s/.*/staged/ file; git add file)");
  const auto merge = Words{"env", "PATH=" + (box.user.home / "bin").string() + ":/usr/bin:/bin"} +
                     Words{beside_tests("sandboxctl"), "merge", box.rig.name, "--branch", "review"};
  int kills = 0;
  while (kills < 20 && run(box.user.program(merge)).status == 128 + 9) ++kills;
  CHECK(kills >= 6);
  CHECK(box.host("git log --format=%s; git status -sb") == "second\namended\n## review\nM  file\n?? rest\n");
  CHECK(box.host("git show :file | sed -n '1p;10p;20p'") == "agent\nstaged\nmine\n");
  CHECK(box.refusal("stop") == "(it succeeded)");
}

TEST_CASE("merge leaves the files as its commit has them, after a rename or from another branch") {
  const GitBox box{std::string{git_project} + R"(mkdir src; seq 20 >src/a; git add .; git commit -qm src
                                                 git branch side; echo m >m; git add m; git commit -qm m)"};
  box.agent("git switch -q side; git mv src lib; echo agent | tee -a lib/a >>file; git commit -qam moved");
  box.host("sed -i 2s/2/user/ src/a; git mv file renamed; git commit -qam mine");
  box.user.must("merge");
  CHECK(box.host("git status --short; sed -n '2p;$p' lib/a; tail -1 renamed; cat m") ==
        "user\nagent\nagent\nm\n");
  box.user.must("stop");
}

TEST_CASE("merge hands a conflict of commits to git, and finishes once that is settled") {
  const GitBox box{git_project};
  box.agent("echo agent >>file; git commit -qam agent; echo loose >new");
  box.host("echo user >>file; git commit -qam user");
  CHECK_THAT(box.refusal("merge"), Has("git merge "));
  box.host(
      "git status --short | wc -l | grep -x 0; git merge -q $R/main || true; echo both >file; git commit "
      "-qam settled");
  box.user.must("merge");
  CHECK(box.host("git status --short; cat file") == "?? new\nboth\n");
  box.user.must("stop");
}

TEST_CASE("a folder that the user renames meanwhile keeps no work from being taken") {
  const GitBox box{std::string{git_project} + "mkdir src; echo a >src/a; git add .; git commit -qm src"};
  box.agent("echo agent >>src/a; git commit -qam agent");
  box.host("mv src lib");
  CHECK_THAT(box.refusal("stop"), Has("1 unapplied change and unfetched commits"));
  box.user.must("fetch");
  box.user.must("export", {"../exported"});
  CHECK(box.host("cat ../exported/files/src/a; git show $R/main:src/a") == "a\nagent\na\nagent\n");
}

}  // namespace sandboxctl::test
