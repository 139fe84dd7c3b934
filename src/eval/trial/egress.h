#pragma once

#include <thread>

#include "eval/trial/trial_policy.h"
#include "gateway/egress_acceptor.h"

namespace sandboxctl::eval {

/// This is the gateway for one network mode of one group of containers. It runs in the process that owns
/// them, and its destructor closes all its connections.
class Egress {
 public:
  struct Files {
    /// This file counts the requests to the model.
    fs::path ledger;
    fs::path audit;
  };

  Egress(TrialPolicy& policy, const NetworkMode& network_mode, const Files& files,
         std::shared_ptr<client::Client> server, const std::stop_token& stop);

 private:
  void serve(UniqueFd stream, const std::stop_token& stop);

  policy::PolicyMatcher matcher_;
  gateway::AuditLog audit_;
  gateway::Gateway gateway_;
  gateway::EgressAcceptor acceptor_;
  std::jthread listener_;
};

}  // namespace sandboxctl::eval
