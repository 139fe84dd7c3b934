#include "document/source_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/fd.h"
#include "base/names.h"
#include "base/text.h"

namespace sandboxctl::document {

namespace fs = std::filesystem;

std::string read_source(const fs::path& file, std::size_t largest) {
  if (fs::is_directory(file))
    throw ErrorInFile{ErrorCode::invalid_argument, file.string() + " is a folder", "name a file"};
  const auto opened = open_file(file, O_RDONLY);
  std::string text;
  std::array<char, 16 * KiB> buffer{};
  while (const auto count = read_or_fail(opened.get(), buffer)) {
    text.append(buffer.data(), count);
    if (text.size() <= largest) continue;
    throw ErrorInFile{ErrorCode::limit_exceeded, file.string() + " is over " + format_size(largest),
                      "check that it is the right file"};
  }
  return text;
}

std::string read_source(std::vector<fs::path>& sources, const fs::path& file, std::size_t largest) {
  auto text = read_source(file, largest);
  note_source(sources, file);
  return text;
}

// Under both names, if it is a link.
void note_source(std::vector<fs::path>& sources, const fs::path& file) {
  if (file.empty()) return;
  std::error_code no_such_name;
  for (const auto& path : {fs::canonical(file, no_such_name),
                           fs::canonical(fs::absolute(file).parent_path(), no_such_name) / file.filename()}) {
    if (fs::is_regular_file(path, no_such_name) && std::ranges::count(sources, path) == 0)
      sources.push_back(path);
  }
}

bool parse_switch(std::string_view text) {
  const auto word = lower_case(text);
  if (word == "yes" || word == "on") return true;
  return word != "no" && word != "off" && names<bool>("false", "true").parse(word, "true or false");
}

void fail_at(const fs::path& file, std::size_t line, const std::string& message, const std::string& hint,
             ErrorCode code) {
  const auto located = printable(file.string() + ":" + std::to_string(line) + ": " + message);
  if (code <= ErrorCode::unsupported) throw ErrorInFile{code, located, hint};
  fail(code, located, hint);
}

fs::path path_from(const fs::path& base, const fs::path& path) {
  const auto home = variable("HOME");
  if (home && !path.empty() && *path.begin() == "~") return *home + path.string().substr(1);
  return base / path;
}

}  // namespace sandboxctl::document
