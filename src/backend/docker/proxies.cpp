#include "backend/docker/proxies.h"

#include <array>

#include "backend/docker/config_file.h"
#include "base/environment.h"

namespace sandboxctl::backend::docker {

Environment proxy_variables() {
  struct Names {
    const char *lower, *upper, *in_config;
  };
  constexpr std::array all{
      Names{"http_proxy", "HTTP_PROXY", "httpProxy"}, Names{"https_proxy", "HTTPS_PROXY", "httpsProxy"},
      Names{"ftp_proxy", "FTP_PROXY", "ftpProxy"}, Names{"all_proxy", "ALL_PROXY", "allProxy"},
      Names{"no_proxy", "NO_PROXY", "noProxy"}};
  const auto config = read_config();
  const wire::Json::json_pointer where{"/proxies/default"};

  Environment env;
  for (const auto& names : all) {
    const auto value = config.contains(where)
                           ? wire::Fields{config.at(where), ErrorCode::invalid_argument}.text(names.in_config)
                           : variable(names.lower).value_or(variable(names.upper).value_or(""));
    if (!value.empty()) env[names.lower] = env[names.upper] = value;
  }
  return env;
}

}  // namespace sandboxctl::backend::docker
