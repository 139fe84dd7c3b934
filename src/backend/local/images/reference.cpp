#include "backend/local/images/reference.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "backend/docker/credentials.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

constexpr std::string_view docker_hub = "docker.io";
constexpr std::string_view official_prefix = "library/";

bool consists_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

bool is_repository(std::string_view text) {
  return text.size() <= 255 && std::ranges::all_of(split(text, '/'), [](std::string_view part) {
           return consists_of(part, "abcdefghijklmnopqrstuvwxyz0123456789._-") && !part.starts_with('.');
         });
}

bool is_tag(std::string_view text) {
  return text.size() <= 128 && !text.starts_with('.') &&
         consists_of(lower_case(text), "abcdefghijklmnopqrstuvwxyz0123456789._-");
}

}  // namespace

std::string_view digits_of(std::string_view digest) {
  constexpr std::string_view prefix = "sha256:";
  const auto digits = digest.starts_with(prefix) ? digest.substr(prefix.size()) : "";
  return digits.size() == 64 && consists_of(digits, "0123456789abcdef") ? digits : "";
}

std::string Reference::text() const {
  auto name = registry + "/" + repository;
  if (registry == docker_hub) {
    const bool is_official =
        repository.starts_with(official_prefix) && std::ranges::count(repository, '/') == 1;
    name = repository.substr(is_official ? official_prefix.size() : 0);
  }
  return digest.empty() ? name + ":" + tag : name + "@" + digest;
}

Reference parse_reference(const std::string& text) {
  Reference reference{.registry = docker::registry_of(text)};
  auto name = text.substr(0, text.find('@'));
  const bool has_digest = name != text;
  const auto first = name.substr(0, name.find('/'));
  if (first != name && (first == reference.registry || first == "index.docker.io"))
    name.erase(0, first.size() + 1);
  const auto colon = name.find(':');
  reference.repository = name.substr(0, colon);
  if (reference.registry == docker_hub && !contains(reference.repository, "/"))
    reference.repository.insert(0, official_prefix);
  if (has_digest) {
    reference.digest = text.substr(text.find('@') + 1);
  } else {
    reference.tag = colon == std::string::npos ? "latest" : name.substr(colon + 1);
  }
  if (is_repository(reference.repository) &&
      (has_digest ? !digits_of(reference.digest).empty() : is_tag(reference.tag)) &&
      consists_of(lower_case(reference.registry), "abcdefghijklmnopqrstuvwxyz0123456789.-:[]"))
    return reference;
  fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not an image reference",
       "write it as [REGISTRY/]NAME[:TAG] or NAME@sha256:DIGITS, with NAME in lower case");
}

}  // namespace sandboxctl::backend::local
