#pragma once

#include <thread>

#include "eval/trial/border.h"
#include "sandbox/gateway/switchboard.h"

namespace sandboxctl::eval {

/// The gateway for one network mode of one group of containers. It runs in this process, as their owner does,
/// and cuts all its connections when it goes.
class Egress {
 public:
  struct Files {
    /// As for gateway::Judge.
    fs::path ledger;
    fs::path audit;
  };

  Egress(Border& border, const Reach& reach, const Files& files, std::shared_ptr<client::Client> server,
         const std::stop_token& stop);

 private:
  void serve(UniqueFd line, const std::stop_token& stop);

  gateway::Judge judge_;
  gateway::AuditLog audit_;
  gateway::Gateway gateway_;
  sandbox::Switchboard switchboard_;
  std::jthread listener_;
};

}  // namespace sandboxctl::eval
