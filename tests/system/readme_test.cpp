#include "base/text.h"
#include "support/caller.h"

namespace sandboxctl::test {
namespace {

std::string with_replaced(std::string text, const std::string& word, const std::string& replacement) {
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + replacement.size()))
    text.replace(at, word.size(), replacement);
  return text;
}

}  // namespace

// No registry is used, and tests share the engine, so only the image and the sandbox's name are changed.
TEST_CASE("the README's first example runs as written, on a clone of this repository") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const Rig rig;
  output_of(
      {"git", "-c", "safe.directory=*", "clone", "-q", "--no-local", SOURCE_DIR, rig.folder("home/work")});
  Caller user{rig, uid};
  user.env.push_back("PATH=" + fs::path{user.cli({}).back()}.parent_path().string() + ":/usr/bin:/bin");

  const auto readme = read_text(SOURCE_DIR "/README.md");
  const auto start = readme.find('\n', readme.find("```console"));
  auto example = readme.substr(start, readme.find("\n```", start) - start);
  example = with_replaced(with_replaced(example, "ubuntu:24.04", debian), " box", " " + rig.name);
  example = with_replaced(example, "\nbox\n", "\n" + rig.name + "\n");

  std::string transcript;
  for (const auto line : split(example, '\n')) {
    if (!line.starts_with("$ ")) continue;
    transcript += std::string{line} + "\n" +
                  run(user.program({"bash", "-c", "exec 2>&1; " + std::string{line.substr(2)}})).out;
  }
  CHECK(trim(transcript) == trim(example));
  CHECK(user.on_host("git status --short") == "?? notes.txt\n");
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
