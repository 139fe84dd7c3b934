#include "wire/terminal_output.h"

#include <algorithm>
#include <array>

#include <sandboxctl/units.h>

#include "base/text.h"

namespace sandboxctl::wire {
namespace {

constexpr char escape = '\x1b';
constexpr std::size_t longest_sequence = 256, replayed_scrollback = 64 * KiB;
constexpr int alternate_screen = 1049, line_wrap = 7, visible_cursor = 25;
// The others are the cursor keys, the reports of the mouse and of the focus, and bracketed paste.
constexpr std::array followed_modes{
    alternate_screen, line_wrap, visible_cursor, 1, 1000, 1002, 1003, 1004, 1006, 2004};

bool is_control_string(std::string_view sequence) {
  return sequence.size() > 1 && contains("]P_^X", sequence.substr(1, 1));
}

// Control strings hold queries, titles and writes to the clipboard, and draw no text.
bool is_replayed(std::string_view sequence) {
  if (is_control_string(sequence)) return false;
  if (!sequence.starts_with("\x1b[")) return sequence != "\x1bZ";
  return !contains("cnt", sequence.substr(sequence.size() - 1)) && !sequence.ends_with("$p") &&
         !(sequence.starts_with("\x1b[>") && sequence.ends_with('q')) &&
         !(sequence.starts_with("\x1b[?") && (sequence.ends_with('u') || sequence.ends_with('m')));
}

std::string set_mode(int number, bool is_on) {
  return "\x1b[?" + std::to_string(number) + (is_on ? "h" : "l");
}

}  // namespace

bool EscapeSplitter::ends_with(char byte) const {
  if (sequence_.size() == 1) return !contains("[]P_^X", {&byte, 1}) && byte >= '0';
  if (is_control_string(sequence_)) return byte == '\a' || (previous_ == escape && byte == '\\');
  return byte >= (sequence_[1] == '[' ? '@' : '0');
}

void EscapeSplitter::feed(std::string_view bytes, const std::function<void(std::string_view)>& take) {
  while (!bytes.empty()) {
    if (sequence_.empty() && bytes.front() != escape) {
      const auto text = bytes.substr(0, bytes.find(escape));
      take(text);
      bytes.remove_prefix(text.size());
      continue;
    }
    const char byte = bytes.front();
    bytes.remove_prefix(1);
    const bool is_last = !sequence_.empty() && ends_with(byte);
    if (is_last || sequence_.size() < longest_sequence) sequence_ += byte;
    previous_ = byte;
    if (!is_last) continue;
    take(sequence_);
    sequence_.clear();
  }
}

void TerminalModes::feed(std::string_view output) {
  splitter_.feed(output, [this](std::string_view piece) { take(piece); });
}

void TerminalModes::take(std::string_view sequence) {
  if (sequence == "\x1b=" || sequence == "\x1b>") has_application_keypad_ = sequence.ends_with('=');
  if (!sequence.starts_with("\x1b[?") || !(sequence.ends_with('h') || sequence.ends_with('l'))) return;
  const bool is_on = sequence.ends_with('h');
  for (const auto digits : split(sequence.substr(3, sequence.size() - 4), ';')) {
    auto number = parse_integer<int>(digits).value_or(0);
    if (number == 47 || number == 1047) number = alternate_screen;
    modes_.erase(number);
    const bool starts_on = number == line_wrap || number == visible_cursor;
    if (is_on != starts_on && std::ranges::count(followed_modes, number) > 0) modes_[number] = is_on;
  }
}

bool TerminalModes::has_alternate_screen() const { return modes_.contains(alternate_screen); }

std::string TerminalModes::enter() const {
  std::string text = has_application_keypad_ ? "\x1b=" : "";
  for (const auto& [number, is_on] : modes_)
    text += number == alternate_screen ? "" : set_mode(number, is_on);
  return text;
}

// The first part ends any colour and any scrolling region, and keeps the cursor where it is.
std::string TerminalModes::leave() const {
  std::string text =
      "\x1b[m\x1b"
      "7\x1b[r\x1b"
      "8";
  if (has_application_keypad_) text += "\x1b>";
  for (const auto& [number, is_on] : modes_) text += set_mode(number, !is_on);
  return text;
}

std::string replay(std::string_view output, const TerminalModes& modes) {
  std::string text;
  if (modes.has_alternate_screen()) {
    text = set_mode(alternate_screen, true) + "\x1b[H";
    for (const auto* fresh_screen : {"\x1b[?1049h", "\x1b[2J"}) {
      if (const auto at = output.rfind(fresh_screen); at != std::string_view::npos) output.remove_prefix(at);
    }
    if (output.starts_with(set_mode(alternate_screen, true))) text.clear();
  } else if (output.size() > replayed_scrollback) {
    output.remove_prefix(output.size() - replayed_scrollback);
    output.remove_prefix(output.find('\n') + 1);
  }
  EscapeSplitter{}.feed(output, [&](std::string_view piece) {
    if (piece.front() != escape || is_replayed(piece)) text += piece;
  });
  std::erase_if(text, [](char byte) { return byte == '\a' || byte == '\x05'; });
  return text + modes.enter();
}

}  // namespace sandboxctl::wire
