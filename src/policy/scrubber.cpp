#include "policy/scrubber.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "net/url.h"
#include "policy/limits.h"
#include "wire/url.h"

namespace sandboxctl::policy {
namespace {

std::string escaped_for_json(std::string_view text, std::string_view specials) {
  std::string escaped;
  for (const char letter : text) escaped.append(contains(specials, {&letter, 1}) ? "\\" : "") += letter;
  return escaped;
}

// The letters that do not depend on what stands around it, when `offset` bytes come before.
std::string inside_base64(const std::string& secret, std::size_t offset) {
  const auto first = ((offset * 8) + 5) / 6;
  const auto end = (offset + secret.size()) * 8 / 6;
  return to_base64(std::string(offset, ' ') + secret).substr(first, end - first);
}

std::string with_upper_case_escapes(std::string text) {
  for (auto at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
    for (const auto digit : {at + 1, at + 2}) text[digit] = static_cast<char>(std::toupper(text[digit]));
  }
  return text;
}

}  // namespace

Scrubber::Scrubber(const std::vector<std::string>& secrets) {
  for (const auto& secret : secrets) {
    if (secret.size() < limits::shortest_scrubbed) continue;
    const auto for_url = wire::percent_encode(secret);
    forms_.insert(forms_.end(),
                  {secret, for_url, with_upper_case_escapes(for_url), escaped_for_json(secret, "\"\\"),
                   escaped_for_json(secret, "\"\\/"), inside_base64(secret, 0), inside_base64(secret, 1),
                   inside_base64(secret, 2)});
  }
  std::ranges::sort(forms_, [](const std::string& left, const std::string& right) {
    return left.size() != right.size() ? left.size() > right.size() : left < right;
  });
  forms_.erase(std::unique(forms_.begin(), forms_.end()), forms_.end());
}

std::string Scrubber::scrub(std::string text) const {
  auto* const end = text.data() + text.size();
  for (const auto& form : forms_) {
    auto* at = text.data();
    while (void* const found = ::memmem(at, static_cast<std::size_t>(end - at), form.data(), form.size()))
      at = std::fill_n(static_cast<char*>(found), form.size(), '*');
  }
  return text;
}

std::size_t Scrubber::doubtful_end() const {
  for (auto size = std::min(buffer_.size(), forms_.front().size() - 1); size > 0; --size) {
    const auto end = std::string_view{buffer_}.substr(buffer_.size() - size);
    if (std::ranges::any_of(forms_, [&](const std::string& form) { return form.starts_with(end); }))
      return size;
  }
  return 0;
}

std::string_view Scrubber::feed(std::string_view piece) {
  if (forms_.empty()) return piece;
  buffer_ = scrub(std::move(buffer_.erase(0, given_).append(piece)));
  given_ = buffer_.size() - doubtful_end();
  return std::string_view{buffer_}.substr(0, given_);
}

std::string_view Scrubber::finish() {
  return std::string_view{buffer_}.substr(std::exchange(given_, buffer_.size()));
}

}  // namespace sandboxctl::policy
