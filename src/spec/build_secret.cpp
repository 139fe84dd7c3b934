#include "spec/build_secret.h"

#include "base/environment.h"
#include "base/text.h"
#include "document/source_file.h"
#include "wire/requests.h"

namespace sandboxctl::spec {

std::string BuildSecret::read() const {
  if (!file.empty()) return document::read_source(file);
  if (auto value = sandboxctl::variable(variable.c_str())) return std::move(*value);
  fail(ErrorCode::invalid_argument,
       "the build secret " + in_quotes(id) + " needs the variable " + printable(variable),
       "set it, or name a file with src=FILE");
}

// The place comes last, so that a file's name may hold a comma.
BuildSecret parse_build_secret(const std::string& text) {
  const auto comma = std::min(text.find(','), text.size());
  const auto place = comma < text.size() ? text.substr(comma + 1) : "env=" + text.substr(text.find('=') + 1);
  const auto equals = std::min(place.find('='), place.size());
  const auto kind = place.substr(0, equals);
  if (!text.starts_with("id=") || equals + 1 >= place.size() ||
      (kind != "src" && kind != "source" && kind != "env"))
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a build secret",
         "write id=ID,src=FILE or id=ID,env=NAME");
  BuildSecret secret{text.substr(3, comma - 3)};
  wire::validate_name(secret.id, "secret's id");
  if (kind == "env") {
    secret.variable = place.substr(equals + 1);
  } else {
    secret.file = place.substr(equals + 1);
  }
  return secret;
}

}  // namespace sandboxctl::spec
