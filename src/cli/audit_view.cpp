#include "audit_view.h"

#include <algorithm>

namespace sandboxctl::cli {
namespace {

// The agent wrote it, and must not be able to make it look like another entry.
std::string on_one_line(const std::string& text) {
  std::string line;
  for (const char letter : printable(text)) line += letter == '\n' ? std::string{"\\n"} : std::string{letter};
  return line;
}

std::string describe_tokens(std::uint64_t input, std::uint64_t output) {
  return std::to_string(input) + " in, " + std::to_string(output) + " out";
}

// A client that retries, or sends telemetry, varies its query. What has left the sandbox is shown in full.
std::string key_of_repeats(const AuditEntry& entry) {
  if (entry.event == "denied")
    return "denied " + entry.subject.substr(0, entry.subject.find('?')) + "\n" + entry.rule;
  const bool is_request = entry.event == "allowed" || entry.event == "answered" || entry.event == "failed";
  return is_request ? entry.event + " " + entry.subject + "\n" + entry.rule + "\n" + entry.reason : "";
}

}  // namespace

std::string subject_of(const AuditSummary::Group& group) {
  return on_one_line(group.first.subject) +
         (group.count > 1 ? "  [" + std::to_string(group.count) + " times]" : "");
}

std::string describe(const AuditSummary::Group& group) {
  const auto& entry = group.first;
  auto event = entry.event;
  event.resize(std::max<std::size_t>(event.size(), 7), ' ');
  auto text = on_one_line(entry.time + "  " + event) + "  " + subject_of(group);
  if (entry.event == "usage") text += "  (" + describe_tokens(entry.input_tokens, entry.output_tokens) + ")";
  if (!entry.reason.empty()) text += "\n  why: " + on_one_line(entry.reason);
  if (!entry.rule.empty())
    text +=
        entry.reason.empty() ? "  (" + on_one_line(entry.rule) + ")" : "\n  hint: " + on_one_line(entry.rule);
  if (!entry.command.empty()) text += "\n  to allow it now: " + on_one_line(entry.command);
  return text;
}

std::string describe(const AuditEntry& entry) { return describe(AuditSummary::Group{entry, 1}); }

void AuditSummary::add(const AuditEntry& entry) {
  if (entry.event == "usage") {
    auto& tokens = tokens_[entry.subject];
    ++tokens.replies;
    tokens.input += entry.input_tokens;
    tokens.output += entry.output_tokens;
    return;
  }
  const auto key = key_of_repeats(entry);
  const auto place = key.empty() ? groups_.size() : places_.emplace(key, groups_.size()).first->second;
  if (place == groups_.size()) groups_.push_back({entry});
  ++groups_[place].count;
}

std::vector<std::string> AuditSummary::token_lines() const {
  std::vector<std::string> lines;
  lines.reserve(tokens_.size());
  for (const auto& [model, tokens] : tokens_) {
    lines.push_back("tokens of " + on_one_line(model) + ": " + describe_tokens(tokens.input, tokens.output) +
                    ", in " + std::to_string(tokens.replies) + (tokens.replies == 1 ? " reply" : " replies"));
  }
  return lines;
}

}  // namespace sandboxctl::cli
