#include "base/text.h"

#include "base/sha256.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("SHA-256 agrees with sha256sum across block boundaries") {
  CHECK(sha256_hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  for (const unsigned size : {0U, 1U, 55U, 56U, 63U, 64U, 65U, 119U, 120U, 1000U}) {
    const auto data = random_bytes(size, size);
    CHECK(sha256_hex(data) == run({"sha256sum"}, data).out.substr(0, 64));
    for (const std::size_t piece : {1U, 7U, 64U, 100U}) {
      Sha256 digest;
      for (std::size_t at = 0; at < size; at += piece) digest.update(data.substr(at, piece));
      CHECK(digest.hex() == sha256_hex(data));
    }
  }
}

TEST_CASE("base64 gives back what it was given, and refuses what is not base64") {
  for (unsigned size = 0; size < 10; ++size)
    CHECK(from_base64(to_base64(random_bytes(size, 1))) == random_bytes(size, 1));
  for (const auto* bad : {"a", "a===", "ab=c", "a!bc", "====", "YQ==YQ=="}) CHECK_FALSE(from_base64(bad));
}

TEST_CASE("printable text cannot drive a terminal") {
  CHECK(printable("a\tb\n€") == "a\tb\n€");
  CHECK(printable("\x1b[2J\r\x7f") == "?[2J??");
  CHECK(printable("\xc2\x9b\xff") == "??");
}

TEST_CASE("a quoted word reaches a shell unchanged") {
  for (const std::string word : {"", "a b", "it's", "$(id) `id` \\ \" * \n !"}) {
    CHECK(run({"bash", "-c", "printf %s " + shell_quote(word)}).out == word);
  }
}

}  // namespace sandboxctl::test
