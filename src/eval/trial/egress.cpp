#include "eval/trial/egress.h"

#include <sys/socket.h>

#include "eval/trial/alarm.h"

namespace sandboxctl::eval {

Egress::Egress(Border& border, const Reach& reach, const Files& files, std::shared_ptr<client::Client> server,
               const std::stop_token& stop)
    : judge_(border.rules_for(reach), border.seed, files.ledger),
      audit_(files.audit, judge_.rules),
      gateway_{judge_, border.authority(), audit_, gateway::host_network()},
      switchboard_(gateway_, std::move(server)),
      listener_([this, line = switchboard_.open_line(stop)](const std::stop_token& ending) mutable {
        serve(std::move(line), ending);
      }) {}

// A tunnel can be cut while the container lives on.
void Egress::serve(UniqueFd line, const std::stop_token& stop) {
  do {
    try {
      const auto open = line ? std::exchange(line, {}) : switchboard_.open_line(stop);
      const std::stop_callback unblock{stop, [&] { ::shutdown(open.get(), SHUT_RDWR); }};
      switchboard_.listen(open.get());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next turn tries again
    }
  } while (pause_for(Duration{250}, stop));
}

}  // namespace sandboxctl::eval
