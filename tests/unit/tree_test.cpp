#include <fcntl.h>

#include "archive/tar.h"
#include "support/caller.h"
#include "tree/unpacker.h"

namespace sandboxctl::test {
namespace {

using tree::Kind;

std::string folder(const std::string& path) {
  return tree::encode({.kind = Kind::folder, .path = path, .mode = 0755});
}
std::string file(const std::string& path) {
  return tree::encode({.path = path, .mode = 0644, .size = 4}) + "evil";
}
std::string link(const std::string& path, const std::string& target) {
  return tree::encode({.kind = Kind::link, .path = path, .target = target});
}
std::string end() { return tree::encode({.kind = Kind::end}); }

// As a copy out of a sandbox does.
void unpack(const std::string& stream, const fs::path& destination) {
  tree::Unpacker unpacker{{open_file(destination.parent_path(), O_PATH), destination.filename()},
                          {.confine_links = true}};
  tree::Decoder decoder{unpacker, tree::Contents::included, 1 * MiB};
  for (const char byte : stream) decoder.feed({&byte, 1});
  decoder.finish();
  unpacker.finish();
}

}  // namespace

TEST_CASE("a hostile stream writes nothing outside its destination") {
  const Rig rig;
  const auto outside = rig.folder("top/outside").string();
  const auto destination = rig.scratch / "top/destination";
  const std::vector<std::pair<std::string, std::string>> attacks{
      {file("../outside/x"), "out of place"},
      {folder("..") + file("../x"), "out of place"},
      {folder("a") + file("a/../../x"), "out of place"},
      {file(outside + "/x"), "out of place"},
      {file("/x"), "out of place"},
      {folder("a") + file("a/"), "out of place"},
      {file("."), "out of place"},
      {link("a", outside) + file("a/x"), "out of place"},
      {link("a", ".") + folder("a") + file("a/x"), "out of place"},
      {folder("a") + link("a", outside) + file("a/x"), "out of place"},
      {link("a", "../outside"), "leads out"},
      {tree::encode({.kind = Kind::special, .path = "null", .mode = 0666}), "a device"},
      {tree::encode({.path = "bomb", .size = UINT64_MAX}), "limit_exceeded"},
      {file(std::string(5000, 'a')), "out of place"},
      {std::string(40'000, 'a'), "too long"},
      {end() + file("x"), "after its end"}};
  for (const auto& attack : attacks) {
    CAPTURE(attack.first.substr(0, 100));
    CHECK_FAILS(unpack(folder("") + attack.first + end(), destination), attack.second);
    fs::remove_all(destination);
    CHECK(host_tree(rig.scratch).empty());
  }
  CHECK_FAILS(unpack(file("../x") + end(), destination), "out of place");
}

TEST_CASE("a link that is in the destination already is not followed") {
  const Rig rig;
  const auto outside = rig.folder("outside");
  const auto destination = rig.folder("destination");
  fs::create_symlink(outside, destination / "a");
  fs::create_symlink(outside / "x", destination / "b");
  CHECK_FAILS(unpack(folder("") + folder("a") + file("a/x") + end(), destination), "not_a_directory");
  unpack(folder("") + file("b") + end(), destination);
  CHECK(read_text(destination / "b") == "evil");
  CHECK(fs::is_empty(outside));
}

TEST_CASE("a stream that breaks off anywhere leaves no part of a file") {
  const Rig rig;
  const auto whole = file("") + end();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_FAILS(unpack(whole.substr(0, size), rig.scratch / "file"), "breaks off");
    CHECK(fs::is_empty(rig.scratch));
  }
}

TEST_CASE("nothing follows a tar archive's end marker") {
  std::string bytes;
  archive::TarWriter tar{[&](std::string_view more) { bytes += more; }};
  tar.add({.path = "file", .mode = S_IFREG | 0644, .size = 1});
  tar.write("a");
  tar.finish();
  constexpr std::size_t header = 512, content = 512, end_marker = 1024;
  CHECK(bytes.size() == header + content + end_marker);
}

}  // namespace sandboxctl::test
