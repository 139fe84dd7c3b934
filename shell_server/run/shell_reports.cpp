#include "run/shell_reports.h"

#include <utility>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

constexpr std::size_t longest_report = 64;

std::optional<ShellReport> parse_report(std::string_view line) {
  const auto words = split(line, ' ');
  const bool reports_state = words.size() > 1 && (words[0] == "state" || words[0] == "ended");
  ShellReport report{.saved = reports_state && words.back() == "saved",
                     .unsaved = reports_state && words.back() == "unsaved"};
  const auto tag = words.size() > 1 ? parse_integer<Tag>(words[1]) : std::nullopt;
  if (words[0] == "started") report.started = tag;
  if (words[0] == "ended" && words.size() > 2) {
    const auto status = parse_integer<std::uint8_t>(words[2]);
    report.ended = status ? tag : std::nullopt;
    report.status = status.value_or(0);
  }
  return report.saved || report.unsaved || report.started || report.ended ? std::optional{report}
                                                                          : std::nullopt;
}

}  // namespace

std::vector<ShellReport> ShellReportReader::feed(std::string_view bytes) {
  std::vector<ShellReport> reports;
  while (true) {
    const auto end = bytes.find('\n');
    partial_ += bytes.substr(0, std::min(end, longest_report - partial_.size()));
    if (end == std::string_view::npos) return reports;
    if (const auto report = parse_report(std::exchange(partial_, {}))) reports.push_back(*report);
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace sandboxctl::server
