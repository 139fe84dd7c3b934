#include "eval/trial/egress.h"

#include "base/alarm.h"

namespace sandboxctl::eval {

Egress::Egress(TrialPolicy& policy, policy::Rules rules, const Files& files, gateway::ModelObserver* observer)
    : matcher_(std::move(rules), policy.seed, files.request_count),
      audit_(files.audit, matcher_.rules),
      authority_(policy.authority()),
      observer_(observer) {}

void Egress::serve(std::shared_ptr<client::Client> server, const std::stop_token& stop) {
  auto events = gateway::open_event_stream(*server, stop);
  listeners_.emplace_back(
      [this, server = std::move(server), events = std::move(events)](const std::stop_token& ending) mutable {
        listen(server, std::move(events), ending);
      });
}

// A tunnel can be cut while the container lives on.
void Egress::listen(const std::shared_ptr<client::Client>& server, UniqueFd events,
                    const std::stop_token& stop) {
  gateway::Gateway gateway{matcher_, authority_, audit_, net::host_network()};
  gateway.model_observer = observer_;
  async::Loop loop;
  gateway::EgressAcceptor acceptor{gateway, server};
  const auto reopen = [server](const std::stop_token& ending) {
    pause_for(Duration{250}, ending);
    return gateway::open_event_stream(*server, ending);
  };
  for (std::string last_failure; !stop.stop_requested();) {
    try {
      if (!events) events = loop.run(async::from_thread<UniqueFd>(reopen), stop);
      loop.run(acceptor.listen(std::exchange(events, {})), stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested() && std::exchange(last_failure, error.what()) != error.what())
        audit_.try_to_add({.event = "failed", .subject = "the link to the sandbox", .reason = error.what()});
    }
  }
}

}  // namespace sandboxctl::eval
