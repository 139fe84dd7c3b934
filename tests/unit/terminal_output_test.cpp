#include "wire/terminal_output.h"

#include "support/catch.h"

namespace sandboxctl::test {
namespace {

// The output arrives byte by byte, so that every sequence is split.
wire::TerminalModes modes_after(const std::string& output) {
  wire::TerminalModes modes;
  for (const char& byte : output) modes.feed({&byte, 1});
  return modes;
}

std::string replay_of(const std::string& output) { return wire::replay(output, modes_after(output)); }

}  // namespace

TEST_CASE("a replay keeps what draws, and leaves out whatever a terminal would answer or act on") {
  const std::string drawing = "\x1b[1;31mred\x1b[m\x1b(B\x1b[2 q\x1b[u";
  CHECK(replay_of(drawing) == drawing);
  for (const std::string query :
       {"\x1b[6n", "\x1b[c", "\x1b[>c", "\x1b[18t", "\x1b[?2026$p", "\x1b[>0q", "\x1b[?u", "\x1bZ", "\a",
        "\x05", "\x1b]11;?\a", "\x1b]52;c;aGk=\x1b\\", "\x1bP$qm\x1b\\"}) {
    CHECK(replay_of("a" + query + "b") == "ab");
  }
  CHECK(replay_of("a\x1b]0;" + std::string(10'000, 'x') + "\x1b\\b") == "ab");
}

TEST_CASE("a replay enters the modes that were set long before the output that is left") {
  const auto modes = modes_after("\x1b[?1049;1h\x1b=\x1b[?25l\x1b[?1000h\x1b[?1000l");
  CHECK(wire::replay("old\x1b[2Jnew", modes) == "\x1b[?1049h\x1b[H\x1b[2Jnew\x1b=\x1b[?1h\x1b[?25l");
  CHECK_THAT(modes.leave(), Has("\x1b>\x1b[?1l\x1b[?25h\x1b[?1049l"));
  CHECK(modes_after("\x1b[?47h\x1b[?1047l\x1b=\x1b>").leave() == wire::TerminalModes{}.leave());
}

}  // namespace sandboxctl::test
