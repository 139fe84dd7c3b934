// This is the gateway's process, from its first connection to the end of its sandbox.
#include "base/process.h"

#include <unistd.h>

#include <thread>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "gateway/egress_acceptor.h"
#include "gateway/process_log.h"
#include "lifecycle/context.h"
#include "lifecycle/gateway/audit_folder.h"
#include "lifecycle/gateway/plan.h"

namespace sandboxctl {
namespace {

std::string authority_in(const lifecycle::GatewayFolder& folder, const std::string& name) {
  if (auto kept = read_whole_file(folder.authority())) return std::move(*kept);
  auto made = tls::CertificateAuthority::generate(name);
  replace_file(folder.authority(), made);
  return made;
}

class GatewayService {
 public:
  GatewayService(const Manager::Context& context, const std::string& instance, const gateway::ProcessLog& log)
      : context_(context),
        log_(log),
        folder_(context.state.of(instance)),
        plan_(folder_.load()),
        matcher_(plan_.rules(), plan_.seed, folder_.request_count()),
        authority_(authority_in(folder_, plan_.name)),
        audit_(lifecycle::AuditFolder{context.state, plan_.name}.path() / plan_.audit_file, matcher_.rules),
        acceptor_(gateway_, context.connect(container_in(plan_, instance),
                                            {.token = plan_.token, .route = plan_.route})) {}

  void run(const std::function<void()>& on_ready) {
    // They must be known before any reply is scrubbed.
    for (const auto& secret : matcher_.rules.secrets()) secret->value();
    auto stream = acceptor_.open_event_stream();
    const auto lock = folder_.lock_service();
    audit_.add({.event = "start",
                .subject = "the gateway of " + plan_.name,
                .rule = join(describe(matcher_.rules), "; ")});
    log_.info("serving " + plan_.name + " as process " + std::to_string(::getpid()));
    on_ready();
    for (; stream; stream = reopen_event_stream()) acceptor_.listen(stream.get());
    acceptor_.close_clients();
    audit_.try_to_add({.event = "stop", .subject = "the gateway of " + plan_.name});
  }

 private:
  static backend::Container container_in(const lifecycle::GatewayPlan& plan, const std::string& instance) {
    return {.id = plan.container_id,
            .name = backend::container_name(plan.name),
            .labels = backend::instance_labels(instance, "")};
  }

  // A tunnel can be cut while the sandbox lives on.
  UniqueFd reopen_event_stream() {
    using namespace std::chrono_literals;
    const Deadline give_up{5min};
    log_.info("the connection to the sandbox has ended");
    for (auto pause = 10ms; folder_.has_plan() && !give_up.passed(); pause = std::min(2 * pause, 1000ms)) {
      std::this_thread::sleep_for(pause);
      try {
        if (context_.backend->find(plan_.container_id).value_or(backend::Container{}).state !=
            backend::ContainerState::running)
          break;
        auto stream = acceptor_.open_event_stream();
        log_.info("connected again");
        return stream;
      } catch (const Error& error) {
        log_.error(std::string{"cannot connect again: "} + error.what());
      }
    }
    log_.info("ending");
    return {};
  }

  const Manager::Context& context_;
  const gateway::ProcessLog& log_;
  lifecycle::GatewayFolder folder_;
  lifecycle::GatewayPlan plan_;
  policy::PolicyMatcher matcher_;
  tls::CertificateAuthority authority_;
  policy::AuditLog audit_;
  gateway::Gateway gateway_{matcher_, authority_, audit_, net::host_network()};
  gateway::EgressAcceptor acceptor_;
};

}  // namespace

void Manager::serve_gateway(const std::string& instance, const std::function<void()>& on_ready) const {
  if (!state::is_instance(instance))
    fail(ErrorCode::invalid_argument, in_quotes(printable(instance)) + " is not an instance",
         "a start runs this by itself");
  allow_many_descriptors();
  const gateway::ProcessLog log{lifecycle::GatewayFolder{context_->state.of(instance)}};
  try {
    GatewayService{*context_, instance, log}.run(on_ready);
  } catch (const std::exception& error) {
    log.error(error.what());
    throw;
  }
}

}  // namespace sandboxctl
