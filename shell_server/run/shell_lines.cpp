#include "run/shell_lines.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

// Whether `mark` follows some `opening` before any of `enders` does.
bool has_within(std::string_view script, std::string_view opening, char mark, std::string enders) {
  enders += mark;
  for (auto at = script.find(opening); at != std::string_view::npos; at = script.find(opening, at)) {
    at = script.find_first_of(enders, at + opening.size());
    if (at != std::string_view::npos && script[at] == mark) return true;
  }
  return false;
}

// A false yes costs only that an alias made by the script does not apply within it.
bool may_have_conditions(std::string_view script) {
  return has_within(script, "set -", 'u', ";\n") || has_within(script, "${", '?', "}");
}

// For a line such as `make -j4`, the last arguments of __sbx_begin: its program, and the kinds of name that
// would make it more than a program.
std::string plain_program(std::string_view script) {
  script = trim(script);
  const auto word = script.substr(0, script.find(' '));
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_./-", {&letter, 1});
  };
  if (word.empty() || !std::ranges::all_of(word, is_plain) ||
      script.find_first_of("$`;&|<>()\n") != std::string_view::npos)
    return {};
  const bool is_harmless_builtin = word == "echo" || word == "pwd" || word == "true" || word == "false";
  return " " + std::string{word} + (is_harmless_builtin ? " -a" : " -abk");
}

}  // namespace

bool has_several_lines(std::string_view script) { return contains(trim(script), "\n"); }

// The command is sourced, so its syntax can never run into ours. A backslash stops an alias, and `!` and
// `&&` keep `set -e` away from our functions. An interrupt drops the rest of a line, hence the second one.
std::string driving_lines(const ShellCommand& command) {
  const auto folder = command.folder + "/";
  const auto tag = std::to_string(command.tag);
  const auto slot = std::to_string(command.state_slot);
  const bool must_choose = has_several_lines(command.script);
  const std::string choose =
      may_have_conditions(command.script) ? "! \\__sbx_choose yes; " : "! \\__sbx_choose no; ";

  const auto begin = "\\__sbx_begin " + tag + " " + slot + " " + std::to_string(command.last_status) +
                     plain_program(command.script) + " && ((1))";
  const auto source = "\\builtin . " + folder + (must_choose ? "\"$__sbx_script\"" : "command") + " >|" +
                      folder + "out 2>|" + folder + "err";
  const auto input = command.has_input ? "<" + folder + "in" : "</dev/null";
  const auto end = "! \\__sbx_end " + tag + " " + std::to_string(idle_tag) + " " + slot + " \"$?\"\n";
  return (must_choose ? choose : "") + "{ " + begin + "; " + source + "; } " + input + "; " + end + end;
}

}  // namespace sandboxctl::server
