#include "service/question.h"

#include <poll.h>
#include <unistd.h>

#include "console.h"
#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

std::optional<std::string> read_in_lower_case(const std::stop_token& stop) {
  std::string line;
  for (pollfd typed{STDIN_FILENO, POLLIN, 0}; !stop.stop_requested();) {
    if (::poll(&typed, 1, 100) <= 0) continue;
    unsigned char letter = 0;
    if (::read(STDIN_FILENO, &letter, 1) != 1) break;
    if (letter == '\n') return line;
    if (letter != ' ') line += static_cast<char>(std::tolower(letter));
  }
  return std::nullopt;
}

}  // namespace

std::optional<char> ask(const std::string& question, const std::vector<std::string>& answers,
                        const std::stop_token& stop) {
  while (true) {
    // Keys that were meant for the agent, and the terminal's replies to it, must not answer.
    discard_typed_input();
    Console::write(Stream::err, question + " ");
    const auto typed = read_in_lower_case(stop);
    if (!typed) return std::nullopt;
    for (const auto& answer : answers) {
      if (answer.starts_with(*typed)) return answer.front();
    }
  }
}

}  // namespace sandboxctl::cli
