#include "report.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <sstream>

#include <sandboxctl/units.h>

namespace bench {
namespace {

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string summary(Timing timing) {
  const int decimals = timing.median < 10 ? 2 : 0;
  return fixed(timing.median, decimals) + " (" + fixed(timing.p95, decimals) + ")";
}

std::string ratio_text(double ratio) { return ratio < 0.1 ? "1/" + fixed(1 / ratio, 0) : fixed(ratio, 2); }

std::string duration_text(double milliseconds) {
  if (milliseconds >= 1000) return fixed(milliseconds / 1000, 1) + " s";
  return fixed(milliseconds, milliseconds < 10 ? 1 : 0) + " ms";
}

std::string svg_text(double x, double y, const std::string& anchor, const std::string& text) {
  return "<text x='" + fixed(x, 0) + "' y='" + fixed(y, 0) + "' text-anchor='" + anchor + "'>" + text +
         "</text>\n";
}

std::string svg_box(double x, double y, double width, double height, const std::string& colour) {
  return "<rect x='" + fixed(x, 0) + "' y='" + fixed(y, 0) + "' width='" + fixed(width, 0) + "' height='" +
         fixed(height, 0) + "' fill='" + colour + "'/>\n";
}

}  // namespace

void Report::heading(const std::string& ours, const std::string& theirs) {
  text_ += "\n| Measure | " + ours + " | " + theirs + " | Ratio | Goal |\n|---|---|---|---|---|\n";
}

std::string Report::verdict(const std::string& goal, bool met) {
  all_met_ &= met;
  return "at most " + goal + (met ? "" : ": **missed**");
}

void Report::row(const std::string& title, Timing ours, Timing theirs, std::optional<double> goal) {
  const auto ratio = ours.median / theirs.median;
  text_ += "| " + title + " | " + summary(ours) + " | " + summary(theirs) + " | " + ratio_text(ratio) +
           " | " + (goal ? verdict(ratio_text(*goal), ratio <= *goal) : "") + " |\n";
}

void Report::memory_row(const std::string& title, std::uint64_t bytes, std::uint64_t goal) {
  using sandboxctl::format_size;
  text_ += "| " + title + " | " + format_size(bytes) + " | | | " + verdict(format_size(goal), bytes <= goal) +
           " |\n";
}

void Report::count_row(const std::string& title, std::int64_t count, std::int64_t goal) {
  text_ += "| " + title + " | " + std::to_string(count) + " | | | " +
           verdict(std::to_string(goal), count <= goal) + " |\n";
}

void Report::plain_row(const std::string& title, double amount, const std::string& unit) {
  text_ += "| " + title + " | " + fixed(amount, 1) + unit + " | | | |\n";
}

// The times span four powers of ten, so the axis is logarithmic, and each is a mark rather than a length.
void Report::chart(const std::string& title, const std::vector<Bar>& bars) {
  constexpr double width = 780, left = 280, decade = 95, top = 44, pitch = 26;
  const double bottom = top + (pitch * static_cast<double>(bars.size()));
  const auto x_of = [&](double milliseconds) {
    return left + (decade * std::log10(std::max(milliseconds, 1.0)));
  };
  svg_ = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 " + fixed(width, 0) + " " +
         fixed(bottom + 30, 0) + "' font-family='sans-serif' font-size='13' fill='#24292f'>\n" +
         svg_box(0, 0, width, bottom + 30, "white") +
         svg_text(width / 2, 24, "middle", "<tspan font-weight='bold'>" + title + "</tspan>");
  for (double x = left; const auto* tick : {"1 ms", "10 ms", "100 ms", "1 s", "10 s"}) {
    svg_ += svg_box(x, top, 1, bottom - top, "#e1e4e8") + svg_text(x, bottom + 18, "middle", tick);
    x += decade;
  }
  for (double y = top; const auto& bar : bars) {
    const auto* colour = bar.is_ours ? "#0969da" : "#6e7781";
    const auto median = x_of(bar.timing.median);
    const auto p95 = x_of(bar.timing.p95);
    svg_ += svg_text(left - 12, y + 17, "end", bar.label) + svg_box(median, y + 12, p95 - median, 2, colour) +
            svg_box(median - 5, y + 8, 10, 10, colour) +
            svg_text(p95 + 12, y + 17, "start", duration_text(bar.timing.median));
    y += pitch;
  }
  svg_ += "</svg>\n";
}

void Report::write_into(const std::filesystem::path& docs, const std::string& part) const {
  std::ostringstream content;
  content << std::ifstream{docs / "performance.md"}.rdbuf();
  auto page = content.str();
  const auto opening = "<!-- " + part + " -->\n";
  const auto begin = page.find(opening);
  const auto end = page.find("<!-- end -->", begin);
  if (end == std::string::npos) throw std::runtime_error{"performance.md has no marks for " + part};
  page.replace(begin, end - begin, opening + text_ + "\n");
  std::ofstream{docs / "performance.md"} << page;
  if (!svg_.empty()) std::ofstream{docs / "start-times.svg"} << svg_;
}

}  // namespace bench
