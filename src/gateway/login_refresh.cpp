#include <sandboxctl/policy.h>

#include "gateway/upstreams.h"

namespace sandboxctl {

void refresh_login(const std::string& description) {
  const auto login = policy::decode_login(description);
  const auto& url = login.token_url;
  refresh_tokens(login, [&](const std::string& body) {
    try {
      auto answer = gateway::ask(net::host_network(), {url}, {"POST", url}, body);
      if (answer.status == 200) return std::move(answer.body);
      fail(ErrorCode::unauthorized,
           url.site.host + " answered its refresh with " + std::to_string(answer.status));
    } catch (const net::TransportError& error) {
      fail(ErrorCode::io_error, "its refresh cannot reach " + url.site.host + ": " + error.what());
    }
  });
}

}  // namespace sandboxctl
