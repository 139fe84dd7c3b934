#include "workspace/stored_rows.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::workspace {

void RowWriter::put(std::string_view kind, std::string_view path, std::string_view value) {
  for (const auto field : {kind, path, value}) text_.append(field).push_back('\0');
}

std::vector<Row> read_rows(const std::filesystem::path& file, int newest_format) {
  const auto text = read_from_start(open_file(file, O_RDONLY).get());
  const auto fields = split(text, '\0');
  const bool has_format = fields.size() > 3 && fields.size() % 3 == 1 && fields[0] == "format";
  const auto format = has_format ? parse_integer<int>(fields[2]).value_or(0) : 0;
  if (format < 1 || format > newest_format) {
    fail(ErrorCode::unsupported,
         file.string() + " is damaged, or of a newer format than this sandboxctl knows",
         "use the sandboxctl that wrote it, or a newer one");
  }
  std::vector<Row> rows;
  for (std::size_t at = 3; at + 2 < fields.size(); at += 3)
    rows.push_back({std::string{fields[at]}, std::string{fields[at + 1]}, std::string{fields[at + 2]}});
  return rows;
}

std::string to_text(const Version& version) { return std::to_string(version.mode) + " " + version.id; }

Version to_version(std::string_view text) {
  const auto parts = split(text, ' ');
  return {parse_integer<std::uint32_t>(parts.front()).value_or(0), std::string{parts.back()}};
}

void sync_file_and_folder(const std::filesystem::path& file) {
  for (const auto& path : {file, file.parent_path()})
    check(::fsync(open_file(path, O_RDONLY).get()), "write " + path.string());
}

}  // namespace sandboxctl::workspace
