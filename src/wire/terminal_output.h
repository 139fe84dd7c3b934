#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

// A terminal that outlasts its client must be drawn again for the next one. This file reads just enough of
// the escape sequences for that, and keeps no screen.
namespace sandboxctl::wire {

/// Splits a terminal's output into escape sequences and the text between them.
class EscapeSplitter {
 public:
  /// `take` gets each sequence whole, with its ESC. The end of a very long one is left out.
  void feed(std::string_view bytes, const std::function<void(std::string_view)>& take);

 private:
  [[nodiscard]] bool ends_with(char byte) const;

  std::string sequence_;
  char previous_ = 0;
};

/// Follows the modes that a program sets, such as the alternate screen and the mouse's reports.
class TerminalModes {
 public:
  void feed(std::string_view output);

  [[nodiscard]] bool has_alternate_screen() const;
  /// Gives the sequences that put a new terminal in these modes, apart from the alternate screen.
  [[nodiscard]] std::string enter() const;
  /// Gives the sequences that bring a terminal back from these modes.
  [[nodiscard]] std::string leave() const;

 private:
  void take(std::string_view sequence);

  EscapeSplitter splitter_;
  /// This holds DEC's private modes that differ from a new terminal's, by number.
  std::map<int, bool> modes_;
  bool has_application_keypad_ = false;
};

/// Gives what makes a new terminal look like one that has shown `output` last. It has none of the program's
/// queries, since the new terminal's answers would arrive as keys.
std::string replay(std::string_view output, const TerminalModes& modes);

}  // namespace sandboxctl::wire
