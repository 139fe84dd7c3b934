#include "serve/review.h"

#include <boost/locale/utf.hpp>

#include <map>

#include "base/sha256.h"
#include "base/text.h"
#include "serve/limits.h"

namespace sandboxctl::serve {
namespace {

// These characters are not drawn, or reorder the text around them, and could hide what a change does.
bool is_unseen(char32_t point) {
  return (point < 0x20 && point != '\t') || (point >= 0x7f && point < 0xa0) || point == 0xad ||
         point == 0x61c || (point >= 0x200b && point <= 0x200f) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2060 && point <= 0x2069) || point == 0xfeff || (point >= 0xe0000 && point <= 0xe01ef);
}

std::string escaped(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string html;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const start = at;
    const auto point = utf::utf_traits<char>::decode(at, text.end());
    if (point == utf::illegal || point == utf::incomplete) at = std::next(start);
    const std::string_view bytes{start, at};
    if (point == utf::illegal || point == utf::incomplete || is_unseen(point)) {
      html += "<mark>" + to_hex(bytes) + "</mark>";
    } else {
      html += contains("<>&\"'", bytes) ? "&#" + std::to_string(point) + ";" : std::string{bytes};
    }
  }
  return html;
}

std::string note(const std::string& text) { return "<p class=note>" + text + "</p>"; }

std::string heading_of(const Change& change) {
  auto kind = change.renamed_from.empty() ? std::string{to_string(change.kind)}
                                          : "renamed from " + escaped(change.renamed_from);
  if (change.new_mode == 0120000) kind += ", a link";
  if (change.new_mode == 0100755 && change.old_mode != change.new_mode) kind += ", executable";
  if (change.conflict) kind += ", <strong>conflicts with your own change</strong>";
  return "<summary><code>" + escaped(change.path) + "</code> <span class=kind>" + kind + "</span> <ins>+" +
         std::to_string(change.added_lines) + "</ins> <del>-" + std::to_string(change.removed_lines) +
         "</del></summary>";
}

class HunkRenderer {
 public:
  std::string render(std::string_view patch) {
    std::string rows;
    const auto first = patch.find("\n@@ ");
    if (first == std::string_view::npos) return rows;
    for (const auto line : split(patch.substr(first + 1), '\n')) {
      if (line.empty()) continue;
      if (++shown_ > limits::shown_lines)
        return table(rows) + note("The rest is not shown here. See it with 'sandboxctl diff'.");
      rows += row(line);
    }
    return table(rows);
  }

 private:
  static std::string table(const std::string& rows) { return "<table>" + rows + "</table>"; }

  static std::uint64_t number_after(std::string_view line, char sign) {
    const auto rest = line.substr(line.find(sign) + 1);
    return parse_integer<std::uint64_t>(rest.substr(0, rest.find_first_of(", "))).value_or(0);
  }

  std::string row(std::string_view line) {
    const char sign = line.front();
    if (sign == '@') {
      old_line_ = number_after(line, '-');
      new_line_ = number_after(line, '+');
    }
    const auto count = [sign](std::uint64_t& number, char own_sign) {
      return sign == ' ' || sign == own_sign ? std::to_string(number++) : "";
    };
    static const std::map<char, std::string> classes{{'+', "added"}, {'-', "removed"}, {' ', "same"}};
    const auto left_out = line.size() - std::min(line.size(), limits::shown_line_bytes);
    return "<tr class=" + (classes.contains(sign) ? classes.at(sign) : "hunk") + "><th>" +
           count(old_line_, '-') + "<th>" + count(new_line_, '+') + "<td>" +
           escaped(line.substr(0, limits::shown_line_bytes)) +
           (left_out > 0 ? "<mark>" + std::to_string(left_out) + " more bytes</mark>" : "");
  }

  std::uint64_t old_line_ = 0, new_line_ = 0;
  std::size_t shown_ = 0;
};

}  // namespace

std::string render_review(const Diff& diff) {
  std::string html;
  HunkRenderer hunks;
  std::size_t shown = 0;
  for (const auto& change : diff.changes) {
    if (!change.renamed_to.empty()) continue;
    if (++shown > limits::shown_lines)
      return html + note("More files have changed. See them with 'sandboxctl diff'.");
    html += "<details open>" + heading_of(change) +
            (change.binary ? note("The file is binary.") : hunks.render(change.patch)) + "</details>";
  }
  for (const auto& ignored : diff.ignored)
    html += note("Ignored, and not applied: " + escaped(to_string(ignored)));
  return html;
}

std::string digest_of(const Diff& diff) { return sha256_hex(diff.patch()); }

}  // namespace sandboxctl::serve
