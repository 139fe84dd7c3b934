#include "serve/form.h"

#include <map>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "serve/limits.h"
#include "wire/url.h"

namespace sandboxctl::serve {
namespace {

[[noreturn]] void fail_as_malformed(const std::string& why) {
  fail(ErrorCode::invalid_argument, "the upload is malformed: " + why,
       "send a form with parts named 'file', or an octet stream");
}

// Clients escape a quoted value both by HTTP's backslash and by HTML's three percent codes.
std::string unquoted(std::string_view& rest) {
  std::string value;
  for (rest.remove_prefix(1); !rest.empty() && rest.front() != '"';) {
    const bool is_code = rest.starts_with("%22") || rest.starts_with("%0A") || rest.starts_with("%0D");
    if (rest.starts_with("\\\\") || rest.starts_with("\\\"")) rest.remove_prefix(1);
    value += is_code ? wire::percent_decode(rest.substr(0, 3)) : std::string{rest.front()};
    rest.remove_prefix(is_code ? 3 : 1);
  }
  return value;
}

std::map<std::string, std::string> header_parameters(std::string_view rest) {
  std::map<std::string, std::string> found;
  while (contains(rest, ";")) {
    rest.remove_prefix(rest.find(';') + 1);
    if (!contains(rest, "=")) break;
    auto& value = found[lower_case(trim(rest.substr(0, rest.find('='))))];
    rest.remove_prefix(rest.find('=') + 1);
    value = rest.starts_with('"') ? unquoted(rest) : std::string{trim(rest.substr(0, rest.find(';')))};
  }
  return found;
}

}  // namespace

FormReader::FormReader(BodySource source, std::string_view content_type) : source_(std::move(source)) {
  const auto boundary = header_parameters(content_type)["boundary"];
  if (boundary.empty() || boundary.size() > 200) fail_as_malformed("it has no proper boundary");
  delimiter_ = "\r\n--" + boundary;
}

Task<> FormReader::read_more() {
  const auto piece = co_await source_();
  if (piece.empty()) fail_as_malformed("it ends before its last boundary");
  unread_ += piece;
}

Task<std::string_view> FormReader::read_body() {
  unread_.erase(0, std::exchange(given_, 0));
  while (unread_.size() < 2 * delimiter_.size() && !contains(unread_, delimiter_)) co_await read_more();
  given_ = std::min(unread_.find(delimiter_), unread_.size() - delimiter_.size() + 1);
  co_return std::string_view{unread_}.substr(0, given_);
}

Task<std::optional<std::string>> FormReader::next_file() {
  while (true) {
    const auto skipped = co_await read_body();
    if (!skipped.empty()) continue;
    unread_.erase(0, delimiter_.size());
    while (!unread_.starts_with("--") && !contains(unread_, "\r\n\r\n") &&
           unread_.size() <= limits::form_head_bytes)
      co_await read_more();
    if (unread_.starts_with("--")) co_return std::nullopt;
    const auto size = unread_.find("\r\n\r\n");
    if (size > limits::form_head_bytes)
      fail_as_malformed("a part's head is over " + format_size(limits::form_head_bytes));
    given_ = size + 4;
    for (const auto line : split(std::string_view{unread_}.substr(0, size), '\n')) {
      if (!lower_case(line).starts_with("content-disposition:")) continue;
      if (auto parameters = header_parameters(line); parameters["name"] == "file")
        co_return parameters["filename"];
    }
  }
}

}  // namespace sandboxctl::serve
