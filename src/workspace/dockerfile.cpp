#include "workspace/dockerfile.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"
#include "document/variables.h"

namespace sandboxctl::workspace {
namespace {

using Words = std::vector<std::string>;

void add_words(Words& words, std::string_view line) {
  std::string spaced{line};
  std::ranges::replace(spaced, '\t', ' ');
  for (const auto word : split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
}

std::string without_quotes(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
  return text;
}

// Gives the word that would end a heredoc which starts at `words[at]`.
std::string heredoc_end(const Words& words, std::size_t at) {
  const auto& word = words[at];
  const auto start = word.find_first_not_of("0123456789");
  if (start == std::string::npos || word.compare(start, 2, "<<") != 0) return {};
  auto name = word.substr(start + 2);
  name.erase(0, name.starts_with('-') ? 1 : 0);
  if (name.empty() && at + 1 < words.size()) name = words[at + 1];
  return without_quotes(name);
}

class DockerfileReader {
 public:
  DockerfileReader(Dockerfile& found, const Environment& arguments)
      : found_(found), arguments_(arguments), lines_(document::lines_of(found.text)) {
    document::require_utf8(lines_, found.file);
    for (std::size_t at = 0; at < lines_.size(); ++at) places_[trim(lines_[at])].insert(at);
  }

  void read() {
    read_directives();
    while (at_ < lines_.size()) {
      const auto words = next_instruction();
      if (words.size() > 1) take(words);
    }
  }

 private:
  void read_directives() {
    for (; at_ < lines_.size() && lines_[at_].starts_with('#') && contains(lines_[at_], "="); ++at_) {
      const auto equals = lines_[at_].find('=');
      const auto name = lower_case(trim(lines_[at_].substr(1, equals - 1)));
      const auto value = trim(lines_[at_].substr(equals + 1));
      if (name == "syntax") found_.frontend = {std::string{value}, at_ + 1};
      if (name == "escape" && value == "`") escape_ = '`';
    }
  }

  Words next_instruction() {
    Words words;
    while (at_ < lines_.size()) {
      const auto line = trim(lines_[at_++]);
      if (line.empty() || line.starts_with('#')) continue;
      if (words.empty()) line_ = at_;
      const bool goes_on = line.ends_with(escape_);
      add_words(words, line.substr(0, line.size() - (goes_on ? 1 : 0)));
      if (!goes_on) break;
    }
    return words;
  }

  // Text that does not expand is left for the builder to refuse.
  [[nodiscard]] std::string expanded(const std::string& text) const try {
    const auto lookup = [&](const std::string& name, document::IfUnset /*if_unset*/) {
      return values_.contains(name) ? std::optional{values_.at(name)} : std::nullopt;
    };
    return document::interpolate(without_quotes(text), lookup, "").substr(0, 4 * KiB);
  } catch (const Error&) {
    return text;
  }

  void take(const Words& words) {
    auto instruction = words.front();
    std::ranges::transform(instruction, instruction.begin(),
                           [](unsigned char one) { return std::toupper(one); });
    const auto rest =
        std::find_if(words.begin() + 1, words.end(), [](auto& one) { return !one.starts_with("--"); });
    const Words flags{words.begin() + 1, rest}, operands{rest, words.end()};
    if (instruction == "ARG") std::ranges::for_each(operands, [this](auto& one) { take_argument(one); });
    if (instruction == "FROM" && !operands.empty()) take_stage(flags, operands);
    if (instruction != "RUN" && instruction != "COPY" && instruction != "ADD") return;
    for (const auto& flag : flags) take_flag(instruction, flag);
    const auto last = trim(lines_[at_ - 1]);
    if (instruction != "RUN" && words.back() == "." && last.ends_with('.'))
      found_.ends_of_copies_to_dot.push_back(static_cast<std::size_t>(&last.back() + 1 - found_.text.data()));
    for (std::size_t index = 0; index < operands.size(); ++index) {
      skip_heredoc(heredoc_end(operands, index));
      const auto source = instruction == "ADD" ? expanded(operands[index]) : "";
      if (contains(source, "://") || source.starts_with("git@"))
        found_.downloads.push_back({source.substr(source.starts_with('[') ? 1 : 0), line_});
    }
  }

  void take_argument(const std::string& word) {
    const auto equals = word.find('=');
    const auto name = word.substr(0, equals);
    if (arguments_.contains(name)) {
      values_[name] = arguments_.at(name);
    } else if (equals != std::string::npos) {
      values_[name] = expanded(word.substr(equals + 1));
    } else if (platform_arguments("", "").contains(name)) {
      found_.platform_arguments.push_back(name);
    }
  }

  // Only the arguments before the first stage count in a FROM.
  void take_stage(const Words& flags, const Words& operands) {
    if (!globals_) globals_ = values_;
    values_ = *globals_;
    if (contains(join(flags, "") + operands.front(), "PLATFORM") || contains(operands.front(), "TARGET")) {
      found_.features.push_back({"a platform argument in FROM", line_});
    }
    if (!contains(operands.front(), "TARGET")) take_image(operands.front());
    if (operands.size() > 2) stages_.insert(lower_case(operands[2]));
  }

  void take_image(const std::string& word) {
    const auto name = expanded(word);
    if (!name.empty() && name != "scratch" && !stages_.contains(lower_case(name)) &&
        !parse_integer<unsigned>(name))
      found_.images.push_back({name, line_});
  }

  void take_flag(const std::string& instruction, const std::string& flag) {
    const auto name = flag.substr(0, flag.find('='));
    const auto value = flag.substr(std::min(flag.size(), name.size() + 1));
    if (name == "--from") take_image(value);
    for (const auto option : split(name == "--mount" ? std::string_view{value} : "", ',')) {
      if (option.starts_with("from=")) take_image(std::string{option.substr(5)});
    }
    if (name == "--network" && expanded(value) != "none" && expanded(value) != "default")
      found_.features.push_back({"RUN --network=host", line_});
    if (name != "--from" && name != "--chown") found_.features.push_back({instruction + " " + name, line_});
  }

  void skip_heredoc(const std::string& end) {
    const auto places = places_.find(end);
    if (end.empty() || places == places_.end()) return;
    const auto place = places->second.lower_bound(at_);
    if (place == places->second.end()) return;
    found_.features.push_back({"a heredoc", at_});
    at_ = *place + 1;
  }

  Dockerfile& found_;
  const Environment& arguments_;
  std::vector<std::string_view> lines_;
  std::map<std::string_view, std::set<std::size_t>> places_;
  std::size_t at_ = 0, line_ = 0;
  char escape_ = '\\';
  Environment values_;
  std::optional<Environment> globals_;
  std::set<std::string> stages_;
};

}  // namespace

Dockerfile read_dockerfile(std::string text, const std::filesystem::path& file,
                           const Environment& arguments) {
  Dockerfile found{file, std::move(text)};
  DockerfileReader{found, arguments}.read();
  return found;
}

Environment platform_arguments(const std::string& target, const std::string& builder) {
  Environment values;
  for (const auto& [prefix, platform] : Environment{{"TARGET", target}, {"BUILD", builder}}) {
    auto parts = split(platform, '/');
    parts.resize(3);
    values.insert({{prefix + "PLATFORM", platform},
                   {prefix + "OS", std::string{parts[0]}},
                   {prefix + "ARCH", std::string{parts[1]}},
                   {prefix + "VARIANT", std::string{parts[2]}}});
  }
  return values;
}

}  // namespace sandboxctl::workspace
