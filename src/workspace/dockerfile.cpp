#include "workspace/dockerfile.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::array platform_arguments{"TARGETPLATFORM", "TARGETOS", "TARGETARCH", "TARGETVARIANT",
                                        "BUILDPLATFORM",  "BUILDOS",  "BUILDARCH",  "BUILDVARIANT"};

std::vector<std::string> words_of_line(std::string_view line) {
  std::string spaced{line.substr(0, line.size() - (line.ends_with('\\') ? 1 : 0))};
  std::ranges::replace(spaced, '\t', ' ');
  const auto parts = split(spaced, ' ');
  std::vector<std::string> words{parts.begin(), parts.end()};
  std::erase(words, "");
  return words;
}

// Gives the word that would end a heredoc which starts at `words[at]`.
std::string heredoc_end(const std::vector<std::string>& words, std::size_t at) {
  const auto& word = words[at];
  const auto start = word.find_first_not_of("0123456789");
  if (start == std::string::npos || word.compare(start, 2, "<<") != 0) return {};
  auto name = word.substr(start + 2);
  name.erase(0, name.starts_with('-') ? 1 : 0);
  if (name.empty() && at + 1 < words.size()) name = words[at + 1];
  std::erase_if(name, [](char letter) { return letter == '"' || letter == '\''; });
  return name;
}

}  // namespace

void require_classic_syntax(std::string_view text, const std::filesystem::path& file,
                            const Environment& arguments) {
  const auto lines = document::lines_of(text);
  document::require_utf8(lines, file);
  std::map<std::string_view, std::size_t> last_place;
  for (std::size_t at = 0; at < lines.size(); ++at) last_place[trim(lines[at])] = at;

  std::string instruction;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const auto line = trim(lines[at]);
    const auto words = words_of_line(line);
    if (words.empty() || line.starts_with('#')) continue;
    const auto refuse = [&](const std::string& what) {
      document::fail_at(file, at + 1, what + " needs BuildKit, and would be empty in this build",
                        "run 'docker buildx build', and name the image that it makes",
                        ErrorCode::unsupported);
    };
    if (instruction.empty()) instruction = lower_case(words.front());
    const bool takes_heredocs = instruction == "run" || instruction == "copy" || instruction == "add";
    for (std::size_t index = 0; index < words.size(); ++index) {
      const auto& word = words[index];
      if (instruction == "arg" && std::ranges::count(platform_arguments, word) > 0 &&
          !arguments.contains(word))
        refuse("the argument " + word);
      const auto end = takes_heredocs ? heredoc_end(words, index) : "";
      if (const auto place = last_place.find(end);
          !end.empty() && place != last_place.end() && place->second > at)
        refuse("a heredoc");
    }
    if (!line.ends_with('\\')) instruction.clear();
  }
}

}  // namespace sandboxctl::workspace
