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
    fs::path request_count;
    fs::path audit;
  };

  /// `observer` may be null.
  Egress(TrialPolicy& policy, policy::Rules rules, const Files& files, gateway::ModelObserver* observer);

  /// Takes the clients of one more container.
  void serve(std::shared_ptr<client::Client> server, const std::stop_token& stop);

 private:
  void listen(const std::shared_ptr<client::Client>& server, UniqueFd events, const std::stop_token& stop);

  policy::PolicyMatcher matcher_;
  policy::AuditLog audit_;
  tls::CertificateAuthority& authority_;
  gateway::ModelObserver* observer_;
  std::vector<std::jthread> listeners_;
};

}  // namespace sandboxctl::eval
