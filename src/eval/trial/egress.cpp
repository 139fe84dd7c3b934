#include "eval/trial/egress.h"

#include <sys/socket.h>

#include "base/alarm.h"

namespace sandboxctl::eval {

Egress::Egress(TrialPolicy& policy, const NetworkMode& network_mode, const Files& files)
    : matcher_(policy.rules_for(network_mode), policy.seed, files.request_count),
      audit_(files.audit, matcher_.rules),
      gateway_{matcher_, policy.authority(), audit_, net::host_network()} {}

void Egress::serve(std::shared_ptr<client::Client> server, const std::stop_token& stop) {
  auto& acceptor = acceptors_.emplace_back(gateway_, std::move(server));
  listeners_.emplace_back(
      [this, &acceptor, stream = acceptor.open_event_stream(stop)](const std::stop_token& ending) mutable {
        listen(acceptor, std::move(stream), ending);
      });
}

// A tunnel can be cut while the container lives on.
void Egress::listen(gateway::EgressAcceptor& acceptor, UniqueFd stream, const std::stop_token& stop) {
  std::string last_failure;
  do {
    try {
      const auto current = stream ? std::exchange(stream, {}) : acceptor.open_event_stream(stop);
      const std::stop_callback unblock{stop, [&] { ::shutdown(current.get(), SHUT_RDWR); }};
      acceptor.listen(current.get());
    } catch (const std::exception& error) {
      if (!stop.stop_requested() && std::exchange(last_failure, error.what()) != error.what())
        audit_.try_to_add({.event = "failed", .subject = "the link to the sandbox", .reason = error.what()});
    }
  } while (pause_for(Duration{250}, stop));
}

}  // namespace sandboxctl::eval
