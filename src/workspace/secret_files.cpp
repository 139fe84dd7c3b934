#include "workspace/secret_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/fd.h"
#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// A text that merely mentions the marker is kept.
bool holds_private_key(int folder, const std::string& name) {
  const auto file = open_regular_at(folder, name);
  if (!file) return false;
  const bool is_key_file = ends_with_any(lower_case(name), {".pem", ".key", ".json", ".asc"});
  if (!is_key_file && !trim(without_bom(read_from_start(file.get(), 32))).starts_with("-----BEGIN "))
    return false;
  const auto text = read_from_start(file.get());
  return contains(text, "PRIVATE KEY-----") || contains(text, "PRIVATE KEY BLOCK-----");
}

// Most of these hold only settings, or name a variable in place of the token.
bool holds_npm_login(int folder, const std::string& name) {
  const auto file = open_regular_at(folder, name);
  const auto text = file ? read_from_start(file.get()) : "";
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    return (contains(line, "_auth") || contains(line, "_password")) && !contains(line, "${");
  });
}

}  // namespace

bool has_secret_name(std::string_view name_in_any_case) {
  static constexpr auto known = std::to_array<std::string_view>(
      {".envrc", ".netrc", ".git-credentials", ".pypirc", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"});
  const auto name = lower_case(name_in_any_case);
  if (name.starts_with(".env.") || name.starts_with(".env-") || name == ".env~")
    return !ends_with_any(name, {"example", "sample", "template", "dist"});
  return std::ranges::count(known, name) > 0 || ends_with_any(name, {".env", ".p12", ".pfx", ".ppk", ".jks"});
}

bool may_hold_private_key(std::string_view name) {
  static constexpr auto sorted = std::to_array<std::string_view>(
      {"a",   "c",    "cc",   "class", "cpp",  "cs",    "css", "d",   "gif", "go",    "h",  "hpp", "html",
       "jar", "java", "jpeg", "jpg",   "js",   "jsx",   "kt",  "map", "md",  "mjs",   "o",  "php", "png",
       "py",  "pyc",  "pyi",  "rb",    "rlib", "rmeta", "rs",  "so",  "svg", "swift", "ts", "tsx"});
  const auto dot = name.rfind('.');
  return dot == std::string_view::npos || !std::ranges::binary_search(sorted, name.substr(dot + 1));
}

bool is_secret_file(int folder, const std::string& name) {
  const bool is_named_so = has_secret_name(name);
  const auto status = is_named_so || may_hold_private_key(name) ? status_at(folder, name) : std::nullopt;
  if (!status || !S_ISREG(status->st_mode)) return false;
  if (is_named_so) return true;
  const auto size = static_cast<std::uint64_t>(status->st_size);
  try {
    if (name == ".npmrc" && size <= 256 * KiB) return holds_npm_login(folder, name);
    return size >= 64 && size <= 256 * KiB && holds_private_key(folder, name);
  } catch (const FileError& error) {
    // The agent cannot read what its user cannot.
    if (error.code() != ErrorCode::permission_denied) throw;
    return false;
  }
}

bool holds_packages(std::string_view name) { return name == "node_modules" || name == "site-packages"; }

}  // namespace sandboxctl::workspace
