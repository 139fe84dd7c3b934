#include "net/http_client.h"

#include <poll.h>

#include <sandboxctl/error.h>

#include "base/alarm.h"
#include "net/transfer.h"

namespace sandboxctl::net {

HttpClient::HttpClient(Dialer dial, std::vector<std::string> headers)
    : dial_(std::move(dial)), headers_(std::move(headers)) {}

// Between requests the peer sends nothing, so anything to read is its going away.
UniqueFd HttpClient::take_idle() {
  while (const auto connection = idle_.take()) {
    pollfd polled{connection->get(), POLLIN, 0};
    if (::poll(&polled, 1, 0) == 0) return std::move(*connection);
  }
  return {};
}

void HttpClient::dial_ahead() {
  auto connection = std::make_unique<UniqueFd>(dial_());
  set_nonblocking(connection->get());
  idle_.give_back(std::move(connection));
}

void HttpClient::close_idle_connections() {
  while (idle_.take()) continue;
}

Response HttpClient::send(const Request& request) {
  throw_if_cancelled(request.stop);
  for (auto connection = take_idle();; connection.reset()) {
    const bool may_repeat = connection && request.method == "GET";
    if (!connection) {
      connection = dial_();
      set_nonblocking(connection.get());
    }
    Transfer transfer{connection.get(), request, headers_};
    try {
      auto response = transfer.perform();
      if (response.status == 101 && !request.upgrade.empty()) {
        response.upgraded = std::move(connection);
      } else if (transfer.leaves_connection_usable()) {
        idle_.give_back(std::make_unique<UniqueFd>(std::move(connection)));
      }
      return response;
    } catch (const TransportError&) {
      // The peer may have closed an idle connection just as it was taken.
      if (!may_repeat || !transfer.was_ignored()) throw;
    }
  }
}

}  // namespace sandboxctl::net
