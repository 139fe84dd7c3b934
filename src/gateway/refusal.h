#pragma once

#include "net/messages.h"

namespace sandboxctl::gateway {

/// This is a reply that the gateway makes itself.
struct OwnReply {
  net::Head head{};
  std::string body{};
};

OwnReply own_reply(const net::Head& request, int status, std::string body,
                   const std::string& type = "application/json");

bool is_the_clients_fault(const Error& error);

/// Gives the reply that tells the agent why a request is refused, in a form that its client prints. `message`
/// is the error's text, once that is scrubbed. The hint is left out.
OwnReply refusal(const Error& error, const std::string& message, const net::Head& request);

}  // namespace sandboxctl::gateway
