#include "spec/env_file.h"

#include <algorithm>

#include <sandboxctl/spec_file.h>

#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"

namespace sandboxctl {
namespace {

namespace fs = std::filesystem;
using document::trim_blanks;

constexpr auto name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

class Parser {
 public:
  Parser(std::string_view text, const fs::path& file, const document::Lookup* lookup = nullptr)
      : file_(file), lines_(document::lines_of(text)), lookup_(lookup) {}

  Environment parse() {
    document::require_utf8(lines_, file_);
    for (; at_ < lines_.size(); ++at_) {
      const auto line = trim_blanks(lines_[at_]);
      if (!line.empty() && !line.starts_with('#')) take(lines_[at_]);
    }
    return std::move(env_);
  }

 private:
  [[noreturn]] void refuse(const std::string& message, const std::string& hint) const {
    document::fail_at(file_, at_ + 1, message, hint);
  }

  void take(std::string_view line) {
    const auto equals = line.find('=');
    auto name = trim_blanks(line.substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t") || name.starts_with("export\u00a0"))
      name = trim_blanks(name.substr(6));
    if (name.empty() || name.find_first_not_of(name_letters) != std::string_view::npos) {
      refuse("this is not NAME=VALUE", "start a comment with '#', and quote a value of several lines");
    }
    const std::string key{name};
    if (equals != std::string_view::npos) {
      const auto written = line.substr(equals + 1);
      const auto text = value(written);
      env_[key] = lookup_ == nullptr || trim_blanks(written).starts_with('\'') ? text : expanded(text);
    } else if (lookup_ != nullptr) {
      if (const auto given = (*lookup_)(key, document::IfUnset::has_default)) env_[key] = *given;
    } else if (const auto* inherited = std::getenv(key.c_str())) {
      env_[key] = inherited;
    } else {
      refuse("there is no '=', and no variable of this name to pass on", "write NAME=VALUE");
    }
  }

  std::string expanded(const std::string& text) try {
    const auto lookup = [&](const std::string& name, document::IfUnset if_unset) {
      const auto earlier = env_.find(name);
      if (earlier == env_.end()) return (*lookup_)(name, if_unset);
      return std::optional{(*lookup_)(name, document::IfUnset::has_default).value_or(earlier->second)};
    };
    auto whole = document::interpolate(text, lookup, "set it");
    expanded_bytes_ += whole.size();
    if (expanded_bytes_ > 4 * MiB)
      fail(ErrorCode::limit_exceeded, "the file expands to too much", "shorten it");
    return whole;
  } catch (const Error& error) {
    refuse(error.what(), error.hint());
  }

  std::string value(std::string_view text) {
    const auto start = trim_blanks(text);
    if (start.starts_with('"') || start.starts_with('\'')) {
      return quoted_value(text.substr(text.find(start.front()) + 1), start.front());
    }
    // Other readers take these for quotes, a command or text, so no reading of ours would be right for all.
    for (const std::string_view opening : {"`", "$'", "\u201c", "\u2018", "\u201e"}) {
      if (!start.starts_with(opening)) continue;
      refuse("the value starts with " + std::string{opening} + ", which is not a quote here",
             R"(put the value between straight quotes: " or ')");
    }
    const auto comment = std::min({text.find(" #"), text.find("\t#"), text.find("\u00a0#")});
    return std::string{trim_blanks(text.substr(0, comment))};
  }

  std::string quoted_value(std::string_view text, char quote) {
    const auto first_line = at_;
    std::string value;
    while (text.empty() || text.front() != quote) {
      if (!text.empty()) {
        if (lookup_ != nullptr && quote == '"' && text.starts_with("\\$")) value += '$';
        value += take_letter(text, quote == '"');
      } else if (++at_ < lines_.size()) {
        value += '\n';
        text = lines_[at_];
      } else {
        at_ = first_line;
        refuse("a quote is not closed", "end the value with the quote that it starts with");
      }
    }
    const auto rest = trim_blanks(text.substr(1));
    if (!rest.empty() && !rest.starts_with('#')) {
      refuse("text follows the closing quote",
             R"(quote the whole value; inside double quotes, \" is a quote)");
    }
    return value;
  }

  static char take_letter(std::string_view& text, bool has_escapes) {
    constexpr std::string_view escapes = "nrt\"\\$";
    constexpr std::string_view meanings = "\n\r\t\"\\$";
    const auto escape =
        has_escapes && text.size() > 1 && text[0] == '\\' ? escapes.find(text[1]) : std::string_view::npos;
    const char letter = escape != std::string_view::npos ? meanings[escape] : text[0];
    text.remove_prefix(escape != std::string_view::npos ? 2 : 1);
    return letter;
  }

  const fs::path& file_;
  std::vector<std::string_view> lines_;
  const document::Lookup* lookup_;
  std::size_t at_ = 0, expanded_bytes_ = 0;
  Environment env_;
};

}  // namespace

Environment spec::parse_env_file(std::string_view text, const fs::path& file) {
  return Parser{text, file}.parse();
}

Environment spec::parse_compose_env_file(std::string_view text, const fs::path& file,
                                         const document::Lookup& lookup) {
  return Parser{text, file, &lookup}.parse();
}

void load_env_file(Spec& spec, const fs::path& file) {
  for (auto& [name, value] : spec::parse_env_file(document::read_source(spec.source_files, file), file)) {
    spec.env[name] = std::move(value);
  }
}

}  // namespace sandboxctl
