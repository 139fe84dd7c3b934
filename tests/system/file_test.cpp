#include <algorithm>

#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("a 50 MiB file goes in and comes out whole") {
  const auto route = GENERATE(Route::socket, Route::tunnel, Route::tcp);
  INFO(to_string(route));
  const Rig rig;
  auto box = rig.start({.route = route});
  const auto data = random_bytes(50 * MiB, 2);
  box.write_file("new/parents/data", data);
  CHECK(sh(box, "sha256sum <new/parents/data") == run({"sha256sum"}, data).out);
  CHECK((box.read_file("/home/agent/new/parents/data") == data));
  CHECK_FAILS(box.read_file("new/parents/data", {.max_size = MiB}), "limit_exceeded");
  // The refusal races with the rest of the upload.
  for (int round = 0; round < 5; ++round) CHECK_FAILS(box.write_file("/etc/data", data), "permission_denied");
  box.write_file("empty", "");
  CHECK(box.read_file("empty").empty());
}

TEST_CASE("/dev/shm has room for a browser") {
  const Rig rig;
  auto box = rig.start();
  CHECK(sh(box, "head -c 100M /dev/zero >/dev/shm/frames; wc -c </dev/shm/frames") == "104857600\n");
}

TEST_CASE("stat, list and remove") {
  const Rig rig;
  auto box = rig.start();
  const std::string odd = "a b&c=%41?#\n\xff";
  box.write_file("d/" + odd, "12345", {.mode = 0640});
  sh(box, "mkdir d/sub; ln -s sub d/link; touch -d @1000000000 d/sub");

  const auto entries = box.list("d");
  REQUIRE(entries.size() == 3);
  CHECK(entries[0].name == odd);
  CHECK(entries[0].size == 5);
  CHECK(entries[0].mode == 0640);
  CHECK(std::to_string(entries[0].uid) == sh(box, "printf $UID"));
  CHECK(entries[1].type == FileType::symlink);
  CHECK(box.stat("d/link").target == "sub");
  CHECK(box.stat("d/sub/").modified == 1'000'000'000);
  CHECK(box.stat("/").type == FileType::directory);
  CHECK(box.list("d/link").empty());

  box.remove("d/link");
  CHECK_FAILS(box.remove("d"), "not_empty");
  sh(box, "cd d/sub; seq 30000 | xargs touch; cd");
  CHECK(box.list("d/sub").size() == 30'000);
  box.remove("d", {.recursive = true});
  CHECK_FAILS(box.remove("d"), "not_found");
}

TEST_CASE("file errors tell their causes apart, and name the path") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "mkfifo pipe; echo old >locked; chmod 444 locked; ln -s loop loop");
  CHECK_THROWS_AS(box.read_file("missing"), FileError);
  CHECK_FAILS(box.read_file("missing"), "not_found: cannot read '/home/agent/missing'");
  CHECK_FAILS(box.read_file("/root/x"), "permission_denied");
  CHECK_FAILS(box.read_file("/tmp"), "is_a_directory");
  CHECK_FAILS(box.read_file("pipe"), "not a regular file");
  CHECK_FAILS(box.read_file("loop"), "Too many levels");
  CHECK_FAILS(box.write_file("/tmp", "x"), "is_a_directory");
  CHECK_FAILS(box.write_file("locked", "x"), "permission_denied");
  CHECK_FAILS(box.write_file("locked/below", "x"), "not_a_directory");
  CHECK_FAILS(box.list("locked"), "not_a_directory");
  CHECK_FAILS(box.remove("/etc/passwd"), "permission_denied");
  CHECK_FAILS(box.remove("/", {.user = "root", .recursive = true}), "refusing");
  CHECK_FAILS(box.stat(""), "invalid_argument");
  CHECK_FAILS(box.stat(std::string{"a\0b", 3}), "NUL");
  CHECK_FAILS(box.stat("x", {.user = "nobody-here"}), "unknown_user");
}

TEST_CASE("a write keeps the mode, the owner and a link, and is made as the named user") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "echo old >script; chmod 750 script; ln -s script link");
  box.write_file("link", "new");
  box.write_file("script", "newer", {.user = "root"});
  box.write_file("/tmp/theirs", "x", {.user = "nonroot", .mode = 0600});
  CHECK(sh(box, "cat link; stat -c ' %a %U %F' script link /tmp/theirs") ==
        "newer 750 agent regular file\n 777 agent symbolic link\n 600 nonroot regular file\n");
  CHECK_FAILS(box.read_file("/tmp/theirs"), "permission_denied");
}

TEST_CASE("a path that starts with a tilde is in the user's home") {
  const Rig rig;
  auto box = rig.start({.workdir = "/work"});
  box.write_file("~/.note", "agent's");
  box.write_file("~/.note", "root's", {.user = "root"});
  box.write_file("~backup", "");
  CHECK(as_root(box, "cat /home/agent/.note /root/.note; ls -A /work") == "agent'sroot's~backup\n");
  CHECK(box.exec({"cat", ".note"}, {.cwd = "~"}).out == "agent's");
  output_of(rig.cli({"cp", rig.name + ":~/.note", rig.scratch}));
  CHECK(read_text(rig.scratch / ".note") == "agent's");
}

TEST_CASE("a write that breaks off leaves the old file and nothing else", "[docker]") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  auto box = rig.start({.route = route});
  box.write_file("d/file", "old");
  std::size_t sent = 0;
  const auto source = [&](std::span<char> buffer) {
    if (sent > 8 * MiB) {
      CHECK(box.list("d").size() == 2);
      CHECK(box.read_file("d/file") == "old");
      throw std::bad_cast{};
    }
    std::ranges::fill(buffer, 'x');
    sent += buffer.size();
    return buffer.size();
  };
  CHECK_THROWS_AS(box.write_file("d/file", source), std::bad_cast);
  CHECK(eventually([&] { return box.list("d").size() == 1; }));
  CHECK(box.read_file("d/file") == "old");
}

}  // namespace sandboxctl::test
