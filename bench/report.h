#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// In milliseconds.
struct Timing {
  double median = 0, p95 = 0;
};

struct Bar {
  std::string label;
  Timing timing;
  bool is_ours = false;
};

/// The tables of one part, in Markdown, and its chart.
class Report {
 public:
  void heading(const std::string& ours, const std::string& theirs);
  /// The goal is the most that the ratio of the medians may be.
  void row(const std::string& title, Timing ours, Timing theirs, std::optional<double> goal = {});
  void memory_row(const std::string& title, std::uint64_t bytes, std::uint64_t goal);
  void count_row(const std::string& title, std::int64_t count, std::int64_t goal);
  void plain_row(const std::string& title, double amount, const std::string& unit = {});
  void chart(const std::string& title, const std::vector<Bar>& bars);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool all_goals_met() const { return all_met_; }
  /// Replaces what lies between the part's two marks in performance.md.
  void write_into(const std::filesystem::path& docs, const std::string& part) const;

 private:
  std::string verdict(const std::string& goal, bool met);

  std::string text_, svg_;
  bool all_met_ = true;
};

}  // namespace bench
