#include "backend/docker/config_file.h"

#include "base/environment.h"
#include "base/fd.h"
#include "base/text.h"

namespace sandboxctl::backend::docker {

std::filesystem::path config_folder() {
  return variable("DOCKER_CONFIG").value_or(variable("HOME").value_or("") + "/.docker");
}

// The parser's own message would quote the file, which holds passwords.
wire::Json read_settings_file(const std::filesystem::path& file) {
  const auto text = read_whole_file(file).value_or("");
  if (trim(without_bom(text)).empty()) return wire::Json::object();
  auto json = wire::Json::parse(text, nullptr, false);
  if (json.is_object()) return json;
  fail(ErrorCode::invalid_argument, file.string() + " is not a JSON object in UTF-8",
       "correct it, or set DOCKER_CONFIG to another folder");
}

}  // namespace sandboxctl::backend::docker
