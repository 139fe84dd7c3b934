#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

constexpr auto exit_statuses =
    "The status is the command's own, 128+n after signal n, 124 after a timeout, and 125 for a failure of "
    "sandboxctl itself.";

struct Entry {
  std::string term, meaning;
};

// The manual, in no format yet.
struct Chapter {
  std::string title, synopsis, text;
  std::vector<Entry> entries{};
  std::vector<std::string> examples{};
};

void add_entries(Chapter& chapter, const std::vector<Flag>& flags) {
  for (const auto& flag : flags)
    chapter.entries.push_back({flag.names + (flag.value.empty() ? "" : " " + flag.value), flag.help});
}

std::vector<Chapter> chapters() {
  Context unused;
  std::vector<Chapter> all{{"Every verb", "sandboxctl VERB [FLAG...]", exit_statuses}};
  add_entries(all.front(), common_flags(unused));
  for (const auto& verb : all_verbs()) {
    Chapter chapter{
        verb.name, "sandboxctl " + verb.name + " [FLAG...]", verb.summary + ".", {}, verb.examples};
    for (const auto& operand : verb.operands) {
      const auto word = operand.name + (operand.takes_several() ? "..." : "");
      chapter.synopsis += operand.is_required() ? " " + word : " [" + word + "]";
      chapter.entries.push_back({operand.name, operand.help});
    }
    if (verb.takes_program) chapter.synopsis += " [-- PROGRAM ARG...]";
    add_entries(chapter, verb.flags);
    all.push_back(std::move(chapter));
  }
  return all;
}

std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text) {
    const std::map<char, std::string> escapes{{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}};
    line += escapes.contains(c) ? escapes.at(c) : std::string{c};
  }
  return line + "\n";
}

std::string as_roff() {
  auto page =
      ".TH SANDBOXCTL 1 \"\" \"sandboxctl " + std::string{version()} +
      "\"\n.SH NAME\nsandboxctl \\- turn any container image into a sandbox for an AI agent\n.SH VERBS\n";
  for (const auto& chapter : chapters()) {
    page += ".SS\n" + roff_line(chapter.synopsis) + roff_line(chapter.text);
    for (const auto& entry : chapter.entries)
      page += ".TP\n.B " + roff_line(entry.term) + roff_line(entry.meaning);
    for (const auto& example : chapter.examples) page += ".IP $ 2\n" + roff_line(example);
  }
  return page;
}

std::string markdown_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    if (std::string_view{"\\`*_[]"}.find(c) != std::string_view::npos) line += '\\';
    line += c;
  }
  return line + "\n";
}

std::string as_markdown() {
  std::string page = "# Command line\n";
  for (const auto& chapter : chapters()) {
    page +=
        "\n## " + chapter.title + "\n\n`" + chapter.synopsis + "`\n\n" + markdown_line(chapter.text) + "\n";
    for (const auto& entry : chapter.entries)
      page += "- `" + entry.term + "`: " + markdown_line(entry.meaning);
    for (const auto& example : chapter.examples) page += "\n```sh\n" + example + "\n```\n";
  }
  return page;
}

}  // namespace

Verb manual_verb() {
  const auto markdown = std::make_shared<bool>();
  return {.name = "manual",
          .summary = "Print the manual page, which has every verb and flag",
          .examples = {"sandboxctl manual | man -l -"},
          .flags = {{"--markdown", "", "As Markdown, not roff", turn_on(*markdown)}},
          .run = [markdown](const Context&, auto&) {
            Console::write(Stream::out, *markdown ? as_markdown() : as_roff());
            return 0;
          }};
}

}  // namespace sandboxctl::cli
