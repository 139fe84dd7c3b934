#include <sandboxctl/spec.h>

#include "base/names.h"
#include "base/text.h"

namespace sandboxctl {
namespace {

constexpr auto mode_names = names<MountMode>("cow", "rw", "ro", "copy", "auto");

[[noreturn]] void refuse(std::string_view text, const std::string& reason) {
  fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a mount: " + reason,
       "write HOST[:GUEST][:cow|rw|ro|copy], or for odd paths host=...,guest=...,mode=... quoted as CSV");
}

// Quotes keep commas in a field, and a doubled quote is a quote.
std::vector<std::string> csv_fields(std::string_view text) {
  std::vector<std::string> fields(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_quoted && text.substr(at, 2) == R"("")") {
      fields.back() += text[++at];
    } else if (text[at] == '"') {
      is_quoted = !is_quoted;
    } else if (text[at] == ',' && !is_quoted) {
      fields.emplace_back();
    } else {
      fields.back() += text[at];
    }
  }
  if (is_quoted) refuse(text, "a quote is not closed");
  return fields;
}

Mount parse_long_form(std::string_view text) {
  Mount mount;
  for (const auto& field : csv_fields(text)) {
    const auto value = field.substr(field.find('=') + 1);
    if (field.starts_with("host=")) {
      mount.host = value;
    } else if (field.starts_with("guest=")) {
      mount.guest = value;
    } else if (field.starts_with("mode=")) {
      mount.mode = parse_mount_mode(value);
    } else {
      refuse(text, in_quotes(field) + " is not host=, guest= or mode=");
    }
  }
  return mount;
}

Mount parse_short_form(std::string_view text) {
  auto parts = split(text, ':');
  Mount mount{.host = parts.front()};
  if (parts.size() > 3) refuse(text, "it has too many colons");
  if (parts.size() == 3 || (parts.size() == 2 && !parts.back().starts_with('/'))) {
    mount.mode = mode_names.parse(parts.back(),
                                  parts.size() == 3 ? "a mount mode" : "an absolute path or a mount mode");
    parts.pop_back();
  }
  if (parts.size() == 2) mount.guest = parts.back();
  return mount;
}

}  // namespace

Mount parse_mount(std::string_view text) {
  const auto start = text.substr(text.starts_with('"') ? 1 : 0);
  const bool is_long =
      start.starts_with("host=") || start.starts_with("guest=") || start.starts_with("mode=");
  auto mount = is_long ? parse_long_form(text) : parse_short_form(text);
  if (mount.host.empty()) refuse(text, "it has no host path");
  return mount;
}

std::string_view to_string(MountMode mode) { return mode_names.of(mode); }

MountMode parse_mount_mode(std::string_view text) { return mode_names.parse(text, "a mount mode"); }

}  // namespace sandboxctl
