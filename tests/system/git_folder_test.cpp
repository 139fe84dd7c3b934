#include <map>

#include "base/text.h"
#include "support/caller.h"
#include "workspace/host_tree.h"
#include "workspace/mount_filter.h"
#include "workspace/start/content_file.h"
#include "workspace/start/git_folders.h"
#include "workspace/start/repositories.h"
#include "workspace/start/start_content.h"

namespace sandboxctl::test {
namespace {

// `repository NAME [FLAGS]` makes one with a commit, and `dirty` gives the current one each kind of change.
// The host needs no git-lfs, since two lines of shell do what its filters do.
constexpr std::string_view repository_makers = R"sh(
  git config --global init.defaultBranch main
  git config --global protocol.file.allow always
  repository() {
    git init -q "$@"; cd "$1"; mkdir -p src/deep
    for name in a b c src/d src/e src/deep/f; do echo "text of $name" >$name; done
    git add .; git commit -qm first
  }
  dirty() { echo more >>a; echo staged >>b; git add b; rm c; echo new >untracked; touch x.swp; }
  use_lfs() {
    git config --global filter.lfs.clean 't=$(mktemp); cat >$t; i=$(sha256sum <$t | cut -c-64);
      d=.git/lfs/objects/$(echo $i | sed -E "s,(..)(..).*,\1/\2,"); mkdir -p $d; mv $t $d/$i;
      printf "version https://git-lfs.github.com/spec/v1\noid sha256:$i\nsize $(wc -c <$d/$i)\n"'
    git config --global filter.lfs.smudge 'cat .git/lfs/objects/*/*/$(sed -n s/^oid.sha256://p)'
  }
)sh";

void make_repositories(const Caller& user, const std::string& script) {
  user.on_host(std::string{repository_makers} + script);
}

/// Each folder of the caller's home is at its own name below /m.
Words mounts_of_folders(const Words& folders, const std::string& mode) {
  Words flags;
  for (const auto& folder : folders)
    flags = flags + Words{"--mount", join({"../" + folder, "/m/" + folder, mode}, ":")};
  return flags;
}

workspace::Tracked tracked_of(const Rig& rig, int index) {
  for (const auto& entry : fs::directory_iterator{rig.state}) {
    const auto state = entry.path() / "mounts" / std::to_string(index);
    if (entry.is_directory() && fs::exists(state))
      return {.mount = {}, .state = state, .guest_tree = {}, .covered = {}, .guarded = {}};
  }
  throw std::runtime_error{"the state folder has no such mount"};
}

constexpr auto layouts = R"sh(
  cd ~; echo '*.swp' >ignored; git config --global core.excludesFile '~/ignored'
  echo '*.auto text eol=crlf' >attributes; git config --global core.attributesFile '~/attributes'
  use_lfs
  (repository library)
  (repository work; git tag -a v1 -m v1; git branch other; git notes add -m note
   git submodule -q add ../library module; printf 'a\r\n' >x.auto; echo 'LOCAL=1' >.env.test
   git add .; git commit -qm module; git pack-refs --all; git branch loose
   echo 1 >>a; git stash -q; echo 2 >>a; git stash -q; dirty; echo mine >>.git/info/exclude; touch mine
   echo '*.log' >.gitignore; (cd module; dirty); (repository nested; touch kept.log; git add kept.log; dirty))
  (repository main; git worktree add -q ../linked; cd ../linked; dirty)
  (repository super; git submodule -q add ../library part; cd part; dirty)
  (git clone -q --shared library borrower; cd borrower; dirty)
  (repository sha256 --object-format=sha256; dirty)
  (git init -q unborn; cd unborn; touch one two; git add one)
  (repository split; git update-index --index-version 4 --split-index; dirty)
  (repository sparse; git sparse-checkout set --sparse-index none; dirty)
  (git clone -q --depth 1 file://$HOME/work shallow; cd shallow; git checkout -q --detach; dirty)
  (repository merging; git checkout -qb side; echo 1 >a; git commit -qam side; git checkout -q main
   echo 2 >a; git commit -qam main; ! git merge side)
  (cp -a merging rebasing; cd rebasing; git merge --abort; ! git rebase side)
  (umask 077; repository large; echo '*.bin filter=lfs' >.gitattributes; seq 1000 >data.bin
   git add .; git commit -qm data)
  (repository ends; git config core.autocrlf true; rm a; git checkout -q a; echo more >>b)
  if git init -q --ref-format=reftable table; then rm -r table; flag=--ref-format=reftable; fi
  (repository table $flag; echo 1 >>a; git stash -q; dirty)
)sh";

constexpr auto state_of_git = R"sh(
  git status --porcelain=v2 --branch; git for-each-ref; git stash list; git diff HEAD 2>/dev/null | md5sum
  git log --oneline --all; git submodule status; ls $(git rev-parse --git-dir) | grep -E 'MERGE_HEAD|rebase-'; true)sh";

}  // namespace

TEST_CASE("git says inside what it says outside, in each layout and after the user prunes") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  // Only an overlay is made otherwise for root.
  if (mode == "copy" && uid != possible_callers().back()) return;
  CAPTURE(uid, mode);
  const Rig rig;
  const Caller user{rig, uid};
  make_repositories(user, layouts);
  const Words folders{"linked",  "super/part", "borrower", "sha256", "unborn", "split", "sparse",
                      "shallow", "merging",    "rebasing", "large",  "ends",   "table"};
  const auto told = user.start(mode, devcontainer, mounts_of_folders(folders, mode));
  CHECK_THAT(told, !Has("warning") && Has("history from " + (user.home / "main/.git").string()) &&
                       Has("history from " + (user.home / "super/.git/modules/part").string()) &&
                       Has("borrowed objects from " + (user.home / "library/.git/objects").string()));

  std::map<std::string, std::string> outside;
  for (const auto& folder : folders)
    outside["/m/" + folder] = user.on_host("set +e; cd ../" + folder + state_of_git);
  for (const std::string folder : {".", "module", "nested"})
    outside["/workspace/" + folder] = user.on_host("set +e; cd " + folder + state_of_git);
  user.on_host("cd ~; find . -name objects -prune -exec rm -rf {} +");
  for (const auto& [folder, expected] : outside) {
    CAPTURE(folder);
    CHECK(user.as_agent("cd " + folder + state_of_git) == expected);
  }
  CHECK(user.as_agent(
            "cd /m/large; touch data.bin; git status -s; rm data.bin; git checkout -q .; wc -l <data.bin") ==
        "1000\n");
  CHECK(user.as_agent("cd /m/rebasing; git add a; GIT_EDITOR=true git rebase --continue >/dev/null; git log "
                      "--format=%s") == "main\nside\nfirst\n");
  user.must("stop", {"--force"});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("the agent gets the user's identity and line ends, and no credential, hook or command") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  CAPTURE(uid, mode);
  const Rig rig;
  Caller user{rig, uid};
  user.env = user.env + Words{"GIT_AUTHOR_NAME=", "GIT_COMMITTER_NAME="};
  make_repositories(user, R"sh(
    unset GIT_AUTHOR_NAME GIT_COMMITTER_NAME
    git config --global user.name 'Ada "L" Byron'; git config --global user.email ada@example.invalid
    git config --global core.autocrlf input; git config --global alias.x '!hunter2'
    secrets() {
      git remote add origin https://me:hunter2@example.invalid/r; git remote add q 'https://example.invalid/?t=hunter2'
      git remote add e 'ext::hunter2'; git config http.extraHeader hunter2; git config credential.helper hunter2
      git config core.sshCommand hunter2; git config include.path hunter2; git config some.thing hunter2
      echo hunter2 | tee .git/hooks/pre-push .git/FETCH_HEAD >.git/notes.txt
      git worktree add -q --detach "$(mktemp -d ~/hunter2-XXX)"; git update-ref refs/sandboxctl/hunter2 HEAD
      git update-ref -m 'pull https://hunter2@example.invalid/r' HEAD "$(git commit-tree -m 2 HEAD^{tree})"
    }
    repository .; secrets; repository inner; secrets; git config user.email work@example.invalid)sh");
  const std::string modes = "find . -type f -printf '%p %m %U %s %T@\\n' | sort";
  const auto before = user.on_host(modes);
  user.start(mode, devcontainer);

  CHECK(
      user.as_agent("grep -rl hunter2 . /opt/sandboxctl/git*; find . /opt/sandboxctl/git* -name '*hunter2*'")
          .empty());
  CHECK(user.as_agent("ls -A .git/hooks").empty());
  CHECK(user.as_agent("git remote get-url origin") == "https://example.invalid/r\n");
  CHECK(user.as_agent(R"sh(git init -q /tmp/own
    for folder in . inner /tmp/own; do
      git -C $folder commit -q --allow-empty -m mine; git -C $folder log -1 --format='%an %ae %cn'
    done; git -C /tmp/own config core.autocrlf)sh") ==
        "Ada \"L\" Byron ada@example.invalid Ada \"L\" Byron\nAda \"L\" Byron work@example.invalid Ada \"L\" "
        "Byron\n"
        "Ada \"L\" Byron ada@example.invalid Ada \"L\" Byron\ninput\n");

  user.must("exec",
            {"--user", "root", "--", "bash", "-c",
             "for f in $(find /opt/sandboxctl/git-* .git -type f); do chmod 777 $f; echo >>$f; done; true"});
  user.must("stop", {"--force"});
  CHECK(user.on_host(modes) == before);
}

TEST_CASE("commits in an rw mount have the identity of the user's variables") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -q");
  user.start("rw", devcontainer);
  user.as_agent("git commit -q --allow-empty -m first");
  CHECK(user.on_host("git log --format='%an %ae %cn'") == "User user@example.invalid User\n");
}

TEST_CASE("a subfolder's repository has its own files and rules, and nothing from outside it") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig, possible_callers().back()};
  make_repositories(user, R"sh(
    use_lfs; cd ~; repository top; echo hunter2 >hunter2.txt; echo 'hunter2, large' >hunter2.bin; seq 9 >src/own.bin
    printf '*.o\n/src/built/\n/built2\n**/deep/*.tmp\n/hunter2/x\n!keep.o\nscratch\n' >.gitignore
    printf '*.bin filter=lfs\nsrc/e text eol=crlf\n' >.gitattributes; rm src/e; git checkout -q src/e
    git add .; git commit -qm hunter2; git tag hunter2; git remote add hunter2 /hunter2; git update-index --split-index
    mkdir scratch fresh; touch scratch/a fresh/a; cd src; mkdir built; touch built/x built2 a.o keep.o deep/y.tmp later
    echo staged >>d; git add d; echo more >>d; git add -N later; rm deep/f)sh");
  const auto told =
      user.start(mode, devcontainer, mounts_of_folders({"top/src", "top/scratch", "top/fresh"}, mode));
  CHECK_THAT(told, !Has("warning") && Has("as one commit, from " + (user.home / "top/.git").string()));

  CHECK(user.as_agent("cd /m/top/src; touch e own.bin; git status -s; git fsck") ==
        user.on_host("cd ../top/src; git status -s ."));
  CHECK(user.as_agent(
            "git rev-list --all --count; git branch; rm own.bin; git checkout -q own.bin; wc -l <own.bin") ==
        "1\n* main\n9\n");
  CHECK_THAT(user.as_agent("git cat-file --batch-all-objects --batch | tr -d '\\0'; grep -rl hunter2 /m "
                           "/opt/sandboxctl/git*; true"),
             Has("text of src/d") && !Has("hunter2") && !Has("text of a") && !Has("/.git") && !Has("/opt/"));
  CHECK(user.as_agent("ls -A /m/top/scratch; git -C /m/top/fresh status -s") == "a\n?? a\n");

  const auto repositories = workspace::start_repositories(tracked_of(rig, 1));
  REQUIRE(repositories.size() == 1);
  CHECK(repositories[0].host_top == user.home / "top");
  CHECK(repositories[0].prefix == "src");
  CHECK(repositories[0].host_head + "\n" == user.on_host("git -C ../top rev-parse HEAD"));
}

TEST_CASE("what an earlier agent wrote in a git folder shows no other repository or file") {
  const Rig rig;
  const Caller user{rig, possible_callers().back()};
  make_repositories(user, R"sh(
    (cd ~; repository private; echo hunter2 >a; git commit -qam hunter2; git worktree add -q ../tree; git gc -q
     git branch loose; git remote add hunter2 /hunter2)
    other=~/private/.git
    mkdir file link tree forged common
    echo "gitdir: $other" >file/.git; ln -s $other link/.git; echo "gitdir: $other/worktrees/tree" >tree/.git
    mkdir forged/own common/.git; echo 'gitdir: own' >forged/.git; echo $PWD/forged/.git >forged/own/gitdir
    for own in forged/own common/.git; do cp $other/HEAD $own; echo $other >$own/commondir; done
    (repository lent; echo $other/objects >.git/objects/info/alternates; ln -s $other/refs/heads/loose .git/refs/heads)
    (repository links; ln -s $other/objects/pack/* .git/objects/pack; ln -sf ~/private/a .git/info/exclude
     git config core.excludesFile ~/private/a; git config include.path $other/config))sh");
  const auto told = user.start("cow", devcontainer);
  for (const std::string folder : {"file", "link", "tree", "forged", "common"}) {
    CHECK_THAT(told, Has("no git folder in /workspace/" + folder + ":"));
  }
  CHECK_THAT(told, Has("does not get " + (user.home / "private/a").string()));
  CHECK(user.as_agent("find . -name .git | sort") == "./lent/.git\n./links/.git\n");
  CHECK_THAT(
      user.as_agent(
          R"sh(for f in lent links; do git -C $f cat-file --batch-all-objects --batch; done | tr -d '\0'
                                grep -rh hunter2 . /opt/sandboxctl/git*; true)sh"),
      Has("text of a") && !Has("hunter2"));
}

TEST_CASE("a git folder of another user's is not followed", "[root]") {
  const Rig rig;
  const Caller user{rig};
  make_repositories(user, "cd ~; repository main; git worktree add -q ../work; chown -R 1234 ~/main");
  CHECK_THAT(user.start("cow"), Has("belongs to another user"));
  CHECK(user.as_agent("ls -A") == "a\nb\nc\nsrc\n");
}

TEST_CASE("a git folder that the caller cannot read gives a warning", "[root][docker]") {
  const Rig rig;
  const Caller user{rig, 1000};
  make_repositories(user, "repository .; chmod 0 .git");
  CHECK_THAT(user.start("cow"), Has("no git folder in /workspace") && Has("Permission denied"));
}

TEST_CASE("a broken repository, or a host with no git, starts with a warning") {
  const bool has_git = GENERATE(true, false);
  const Rig rig;
  Caller user{rig};
  make_repositories(user, has_git ? "repository .; echo nonsense >.git/HEAD" : "repository .");
  if (!has_git) user.env.emplace_back("PATH=/nowhere");
  CHECK_THAT(user.start("cow"), Has("warning: the sandbox gets no git folder in /workspace") &&
                                    Has(has_git ? "HEAD is damaged" : "install git"));
  CHECK(user.as_agent("ls -A") == "a\nb\nc\nsrc\n");
}

TEST_CASE("a copy leaves out no tracked file as a secret") {
  const Rig rig;
  const Caller user{rig};
  make_repositories(user, R"sh(
    repository .; printf -- '-----BEGIN PRIVATE KEY-----\n%070d\n' 0 | tee server.key >own.key
    touch .env.test notes; git add .env.test server.key notes; git commit -qm keys; echo notes >.sandboxignore)sh");
  CHECK_THAT(user.start("copy", devcontainer),
             Has("secrets: own.key;") && Has("history still shows: notes\n"));
  CHECK(user.as_agent("git status -s") == "?? .sandboxignore\n");
}

TEST_CASE("a copy that stands in for an overlay leaves out only what an overlay hides") {
  const Rig rig;
  const Caller user{rig};
  make_repositories(
      user,
      "git init -q; mkdir out; touch .env notes out/o; echo out >.gitignore; echo notes >.sandboxignore");
  const auto state = rig.folder("mount");
  auto tracked = workspace::track({.mounts = {{user.work, "/w", MountMode::copy}}}, 0, {{}, state});
  tracked.copies_all = true;
  const workspace::HostTree host{user.work};
  const workspace::GitFolders git_folders{tracked, {}};
  const auto indexes = workspace::read_indexes(git_folders.repositories());
  workspace::MountFilter filter{host, tracked, indexes};
  tree::Walker walker{host.folder("").get(), ".", {.keep = [&](auto& found) {
                        return !git_folders.replaces(found.entry.path) && filter.keeps(found);
                      }}};
  Words kept;
  while (const auto found = walker.next()) kept.push_back(found->entry.path);
  CHECK(kept == Words{"", ".gitignore", ".sandboxignore", "out", "out/o"});
}

TEST_CASE("the start's content outlasts the user's folder, and what is uncertain or damaged is unknown") {
  const Rig rig;
  const Caller user{rig};
  make_repositories(user, R"sh(
    use_lfs; git config --global filter.rot.clean 'tr a-z n-za-m'; repository .
    printf '*.bin filter=lfs\n*.rot filter=rot\n*.dos text eol=crlf\n*.mixed text\n' >.gitattributes
    printf '.env\nout/\n' >.gitignore; seq 999 >data.bin; echo plain >x.rot; printf 'a\r\nb\r\n' >x.dos
    printf 'a\r\nb\n' >x.mixed; ln -s a link; echo run >tool; chmod +x tool; git add .; git commit -qm more
    git update-index --assume-unchanged src/e; echo hidden >src/e
    mkdir out; echo built >out/x; echo A=1 >.env; truncate -s 17M huge; dirty
    (repository nested --object-format=sha256; git update-index --index-version 4; dirty)
    # An index that is newer than each file makes none of them racily clean.
    touch -d '1 minute' .git/index nested/.git/index
    mkdir -p ~/plain/sub; echo loose >~/plain/sub/file; echo single >~/single)sh");
  const Words known{"a",     "b",    "src/d", "src/e",    "untracked",        "data.bin",
                    "x.dos", "tool", ".env",  "nested/a", "nested/src/deep/f"};
  std::map<std::string, std::string> expected;
  for (const auto& path : known) expected[path] = read_text(user.work / path);
  user.start("cow", bare, mounts_of_folders({"plain", "single"}, "copy"));
  user.on_host("cd ~; rm -rf work/* work/.git plain single");

  const auto tracked = tracked_of(rig, 0);
  workspace::StartContent start{tracked};
  const auto content_in = [](workspace::StartContent&& content, const std::string& path) {
    return content.find(path).value_or(workspace::StartContent::File{0, "unknown"}).content;
  };
  for (const auto& [path, content] : expected)
    CHECK(content_in(workspace::StartContent{tracked}, path) == content);
  for (const auto* path : {"c", "x.rot", "x.mixed", "out/x", "huge", "src", "missing"})
    CHECK_FALSE(start.find(path));
  CHECK(start.find("tool").value_or(workspace::StartContent::File{}).mode == workspace::Version::executable);
  CHECK(start.find("link").value_or(workspace::StartContent::File{}).mode == workspace::Version::link);
  CHECK(content_in(workspace::StartContent{tracked_of(rig, 1)}, "sub/file") == "loose\n");
  CHECK(content_in(workspace::StartContent{tracked_of(rig, 2)}, "single") == "single\n");

  auto stored = read_text(tracked.state / workspace::content_file_name);
  CHECK_THAT(stored, !Has("text of src/d"));
  stored.at(stored.find("A=1")) = 'B';
  write_text(tracked.state / workspace::content_file_name, stored);
  CHECK(content_in(workspace::StartContent{tracked}, ".env") == "unknown");
  CHECK(content_in(workspace::StartContent{tracked}, "a") == expected.at("a"));
  const auto index = workspace::start_repositories(tracked).at(0).snapshot / "index";
  write_text(index, read_text(index) + "damage");
  CHECK(content_in(workspace::StartContent{tracked}, "src/d") == "unknown");
}

}  // namespace sandboxctl::test
