#include "gateway/gateway.h"

#include "net/http_client.h"

namespace sandboxctl::gateway {

void Gateway::log_refusal(const std::string& event, const std::string& subject, const Error& error) const {
  AuditEntry entry{.event = event, .subject = subject, .rule = error.hint(), .reason = error.what()};
  // The agent chose the host, which must not pass for a flag.
  if (const auto* denial = dynamic_cast<const policy::LiftableDenial*>(&error);
      denial != nullptr && !sandbox_name.empty() && !denial->arguments().empty() &&
      !denial->arguments().starts_with('-'))
    entry.command = "sandboxctl allow " + sandbox_name + " " + denial->arguments();
  audit.try_to_add(std::move(entry));
}

async::Task<> StreamMonitor::run() {
  while (Clock::now() - last_activity <= silence) {
    co_await gateway.review.wait();
    if (site) gateway.matcher.refuse_if_denied(*site);
  }
  throw net::TransportError{"it stayed silent for too long"};
}

}  // namespace sandboxctl::gateway
