// The gateway's process, from its first connection to the end of its sandbox.
#include <thread>

#include "base/draft.h"
#include "sandbox/gateway/audit_folder.h"
#include "sandbox/gateway/plan.h"
#include "sandbox/gateway/switchboard.h"
#include "sandbox/host.h"
#include "sandbox/labels.h"

namespace sandboxctl {
namespace {

std::string authority_in(const sandbox::GatewayFolder& folder, const std::string& name) {
  if (auto kept = read_whole_file(folder.authority())) return std::move(*kept);
  auto made = gateway::Authority::generate(name);
  replace_file(folder.authority(), made);
  return made;
}

class GatewayService {
 public:
  GatewayService(const Manager::Host& host, const std::string& instance)
      : host_(host),
        folder_(host.state.of(instance)),
        plan_(folder_.load()),
        judge_(plan_.rules(), plan_.seed, folder_.ledger()),
        authority_(authority_in(folder_, plan_.name)),
        audit_(sandbox::AuditFolder{host.state, plan_.name}.path() / plan_.audit_file, judge_.rules),
        switchboard_(gateway_, host.connect(container_in(plan_, instance),
                                            {.token = plan_.token, .route = plan_.route})) {}

  void run(const std::function<void()>& on_ready) {
    // They must be known before any reply is scrubbed.
    for (const auto& secret : judge_.rules.secrets()) secret->value();
    auto line = switchboard_.open_line();
    const auto lock = folder_.lock_service();
    audit_.add({.event = "start",
                .subject = "the gateway of " + plan_.name,
                .rule = join(describe(judge_.rules), "; ")});
    on_ready();
    for (; line; line = open_line_again()) switchboard_.listen(line.get());
    switchboard_.hang_up();
    audit_.try_to_add({.event = "stop", .subject = "the gateway of " + plan_.name});
  }

 private:
  static engine::Container container_in(const sandbox::GatewayPlan& plan, const std::string& instance) {
    return {.id = plan.container_id,
            .name = sandbox::container_name(plan.name),
            .labels = sandbox::claim_labels(instance, "")};
  }

  // A tunnel can be cut while the sandbox lives on.
  UniqueFd open_line_again() {
    using namespace std::chrono_literals;
    const Deadline give_up{5min};
    for (auto pause = 10ms; folder_.has_plan() && !give_up.passed(); pause = std::min(2 * pause, 1000ms)) {
      std::this_thread::sleep_for(pause);
      try {
        if (host_.engine->find(plan_.container_id).value_or(engine::Container{}).state != "running") break;
        return switchboard_.open_line();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next turn tries again
      }
    }
    return {};
  }

  const Manager::Host& host_;
  sandbox::GatewayFolder folder_;
  sandbox::GatewayPlan plan_;
  gateway::Judge judge_;
  gateway::Authority authority_;
  gateway::AuditLog audit_;
  gateway::Gateway gateway_{judge_, authority_, audit_, gateway::host_network()};
  sandbox::Switchboard switchboard_;
};

}  // namespace

void Manager::serve_gateway(const std::string& instance, const std::function<void()>& on_ready) const {
  if (!sandbox::is_instance(instance))
    fail(ErrorCode::invalid_argument, in_quotes(printable(instance)) + " is not an instance",
         "a start runs this by itself");
  sandbox::allow_many_descriptors();
  GatewayService{*host_, instance}.run(on_ready);
}

}  // namespace sandboxctl
