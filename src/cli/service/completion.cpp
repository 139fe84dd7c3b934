#include <algorithm>
#include <sstream>

#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

// Each script passes the words so far to `completion --for`, and falls back on file names. The dot
// keeps the flag's value from being empty.
std::string script_for(const std::string& shell) {
  if (shell == "bash") {
    return R"sh(_sandboxctl() {
  local before=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
  mapfile -t COMPREPLY < <(sandboxctl completion --for="$2." -- "${before[@]}" 2>/dev/null)
}
complete -o default -F _sandboxctl sandboxctl)sh";
  }
  if (shell == "zsh") {
    return R"sh(#compdef sandboxctl
_sandboxctl() {
  local -a found=(${(f)"$(sandboxctl completion --for="$PREFIX." -- "${(@)words[2,CURRENT-1]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _sandboxctl ]]; then _sandboxctl; else compdef _sandboxctl sandboxctl; fi)sh";
  }
  if (shell == "fish") {
    return R"sh(function __sandboxctl
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  set -e words[1]
  sandboxctl completion --for="$word." -- $words 2>/dev/null
end
complete -c sandboxctl -n '__sandboxctl | string length -q' -f -a '(__sandboxctl)')sh";
  }
  fail(ErrorCode::invalid_argument, "name one shell to complete for", "use one of: bash, zsh, fish");
}

std::vector<std::string> spellings_of(const Flag& flag) {
  std::vector<std::string> all;
  std::istringstream names{flag.names};
  for (std::string name; std::getline(names, name, ',');) all.push_back(name);
  return all;
}

std::vector<std::string> candidates(const std::vector<std::string>& before, const std::string& word) {
  Context context{.engine_timeout = std::chrono::seconds{2}};
  const auto verbs = all_verbs();
  auto flags = common_flags(context);
  const Verb* verb = nullptr;
  std::size_t operands = 0;
  for (auto at = before.begin(); at != before.end(); ++at) {
    const auto flag = std::ranges::find_if(
        flags, [&](auto& one) { return std::ranges::count(spellings_of(one), *at) > 0; });
    const auto named = std::ranges::find(verbs, *at, &Verb::name);
    if (*at == "--") return {};
    if (flag != flags.end() && !flag->value.empty()) {
      if (++at == before.end()) return {};
      if (flag->names == "--engine") flag->set(*at);
    } else if (verb == nullptr && named != verbs.end()) {
      verb = &*named;
      flags.insert(flags.end(), verb->flags.begin(), verb->flags.end());
    } else if (!at->starts_with('-')) {
      ++operands;
    }
  }

  std::vector<std::string> all;
  if (word.starts_with('-')) {
    for (const auto& flag : flags) all.push_back(spellings_of(flag).back());
  } else if (verb == nullptr) {
    for (const auto& one : verbs) all.push_back(one.name);
  } else if (!verb->operands.empty()) {
    const auto& operand = verb->operands[std::min(operands, verb->operands.size() - 1)];
    const bool is_open = operands < verb->operands.size() || operand.takes_several();
    if (!is_open) return {};
    if (operand.name != sandbox_operand().name) return operand.choices;
    for (const auto& box : context.manager().list()) all.push_back(box.name);
  }
  return all;
}

int complete(std::string word, const std::vector<std::string>& words) {
  if (word.empty()) {
    Console::print_line(script_for(words.size() == 1 ? words.front() : ""));
    return 0;
  }
  word.pop_back();
  for (const auto& one : candidates(words, word)) {
    if (one.starts_with(word)) Console::print_line(one);
  }
  return 0;
}

}  // namespace

Verb completion_verb() {
  const auto word = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print a script that completes verbs, flags and sandbox names",
          .examples = {"source <(sandboxctl completion bash)", "sandboxctl completion fish | source"},
          .operands = {{"SHELL", "bash, zsh or fish", Operand::Count::any, {"bash", "zsh", "fish"}}},
          .flags = {{"--for", "WORD.", "For the scripts: complete WORD, which follows the words after '--'",
                     store(*word)}},
          .run = [word](const Context&, auto& words) { return complete(*word, words); }};
}

}  // namespace sandboxctl::cli
