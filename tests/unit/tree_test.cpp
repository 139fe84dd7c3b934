#include <fcntl.h>
#include <sys/xattr.h>

#include "archive/tar.h"
#include "support/caller.h"
#include "tree/unpacker.h"
#include "tree/walker.h"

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

TEST_CASE("an unpacked file keeps its holes and its size, however the stream is cut") {
  const Rig rig;
  const auto content = std::string(1 * MiB, '\0') + "middle" + std::string((2 * MiB) + 5, '\0');
  const auto stream = tree::encode({.mode = 0644, .size = content.size()}) + content + end();
  const std::size_t piece = GENERATE(1000U, 65536U, 8000000U);
  tree::Unpacker unpacker{{open_file(rig.scratch, O_PATH), "sparse"}, {}};
  tree::Decoder decoder{unpacker, tree::Contents::included};
  for (std::size_t at = 0; at < stream.size(); at += piece) decoder.feed(stream.substr(at, piece));
  unpacker.finish();
  CHECK((read_text(rig.scratch / "sparse") == content));
  CHECK(status_of(open_file(rig.scratch / "sparse", O_PATH).get()).st_blocks < 256);
}

TEST_CASE("a walk of a layer reads the marks of opaque and renamed folders") {
  const Rig rig;
  const auto mark = [&](const std::string& name, const char* attribute, const std::string& value) {
    REQUIRE(::setxattr(rig.folder("layer/" + name).c_str(), attribute, value.data(), value.size(), 0) == 0);
  };
  mark("a", "trusted.overlay.opaque", "y");
  mark("b", "user.overlay.opaque", "y");
  mark("c", "trusted.overlay.redirect", "/old/name");
  mark("d", "trusted.overlay.opaque", "x");
  const auto walk = [&](bool as_layer) {
    tree::Walker walker{open_file(rig.scratch, O_PATH).get(), "layer", {.as_layer = as_layer}};
    std::string seen;
    while (const auto found = walker.next()) {
      seen += found->entry.path + (found->entry.kind == Kind::opaque_folder ? "!" : "") +
              found->entry.target + " ";
    }
    return seen;
  };
  CHECK(walk(true) == " a! b! c/old/name d ");
  CHECK(walk(false) == " a b c d ");
}

}  // namespace sandboxctl::test
