#include "client/freeze.h"

#include <poll.h>
#include <unistd.h>

#include "wire/config.h"

namespace sandboxctl::client {
namespace {

UniqueFd open_freeze(Client& client) {
  try {
    auto response = client.call({.target = "/v1/freeze", .upgrade = wire::freeze_protocol});
    if (!response.upgraded) fail(ErrorCode::protocol_error, "the server did not freeze the sandbox");
    return std::move(response.upgraded);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return {};
  }
}

}  // namespace

Freeze::Freeze(Client& client) : connection_(open_freeze(client)) {}

// The server sends nothing on this connection, so any event is its end.
void Freeze::require_held() const {
  pollfd state{.fd = connection_.get(), .events = POLLIN, .revents = 0};
  if (TEMP_FAILURE_RETRY(::poll(&state, 1, 0)) == 0) return;
  fail(ErrorCode::io_error, "the connection that held the sandbox still was cut", "try again");
}

}  // namespace sandboxctl::client
