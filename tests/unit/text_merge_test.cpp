#include "workspace/text_merge.h"

#include <random>

#include "support/catch.h"

namespace sandboxctl::test {

TEST_CASE("only edits of the same lines conflict") {
  const auto merged = [](std::string_view base, std::string_view ours, std::string_view theirs) {
    const auto one = workspace::merge_texts(base, ours, theirs);
    const auto other = workspace::merge_texts(base, theirs, ours);
    CHECK((one ? one->merged : "none") == (other ? other->merged : "none"));
    return one ? one->merged : "conflict";
  };
  CHECK(merged("a\nb\n", "A\nb\n", "a\nB\n") == "A\nB\n");
  CHECK(merged("a\r\n", "A\r\n", "a\r\nb\r\n") == "A\r\nb\r\n");
  CHECK(merged("a\nb\n", "b\n", "a\nB\n") == "B\n");
  CHECK(merged("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n") == "A\nb\nC\n");
  CHECK(merged("a\n", "a\nb\n", "a\nb\nc\n") == "a\nb\nc\n");
  CHECK(merged("a\n", "A\n", "B\n") == "conflict");
  CHECK(merged("a\n", "a\nb\n", "a\nc\n") == "conflict");
  CHECK(merged("a\nb\n", "", "a\nnew\nb\n") == "conflict");
  CHECK(merged("a\n", "A", "a\nb\n") == "conflict");
  CHECK(merged("a\n", "A\nb\n", "a\nb\n") == "conflict");
  CHECK(merged({"\0\nb\n", 4}, {"\0\nB\n", 4}, {"a\n\0\nb\n", 6}) == "conflict");
}

TEST_CASE("random edits of different lines merge to both") {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int round = 0; round < 500; ++round) {
    std::string base, ours, theirs, both;
    for (int number = 0; number < 8; ++number) {
      const auto line = "line " + std::to_string(number) + "\n";
      const auto edited = random() % 3 == 0 ? "" : "edited " + line;
      const auto side = random() % 4;
      base += line;
      ours += side == 0 ? edited : line;
      theirs += side == 1 ? edited : line;
      both += side < 2 ? edited : line;
    }
    CAPTURE(ours, theirs);
    const auto result =
        workspace::merge_texts(base, ours, theirs).value_or(workspace::MergedText{"conflict"});
    REQUIRE(result.merged == both);
    REQUIRE(result.common == base);
  }
}

}  // namespace sandboxctl::test
