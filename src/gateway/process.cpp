// This is the gateway's process, from its first connection to the end of its sandbox.
#include "base/process.h"

#include <sys/socket.h>
#include <unistd.h>

#include <list>

#include "backend/labels.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/socket.h"
#include "gateway/egress_acceptor.h"
#include "gateway/process_log.h"
#include "lifecycle/context.h"
#include "lifecycle/gateway/audit_folder.h"
#include "lifecycle/gateway/plan.h"
#include "lifecycle/group/sidecars.h"
#include "policy/rule_changes.h"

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
        audit_(lifecycle::AuditFolder{context.state, plan_.name}.path() / plan_.audit_file, matcher_.rules) {
    served_.push_back({plan_.container_id, context.connect(container_in(plan_, instance),
                                                           {.token = plan_.token, .route = plan_.route})});
    // A sidecar in another's network namespace is served through that one.
    for (unsigned index = 1;
         const auto& sidecar : lifecycle::sidecars_of(context, context.state.of(instance))) {
      const auto& id = sidecar.record.container_id;
      const bool is_served = sidecar.service.is_online && sidecar.service.network_of == index && !id.empty();
      if (const auto container = is_served ? context.backend->find(id) : std::nullopt;
          container && container->is_running())
        served_.push_back({id, context.connect(*container, sidecar.record)});
      ++index;
    }
  }

  void run(const std::function<void()>& on_ready) {
    // They must be known before any reply is scrubbed.
    for (const auto& secret : matcher_.rules.secrets()) secret->value();
    for (auto& one : served_) one.events = gateway::open_event_stream(*one.server);
    auto control = listen_unix(folder_.control_socket());
    const auto lock = folder_.lock_service();
    matcher_.set_changes(plan_.changes);
    auto rules = describe(matcher_.rules);
    for (const auto& change : plan_.changes) rules.push_back(describe(change));
    audit_.add({.event = "start", .subject = "the gateway of " + plan_.name, .rule = join(rules, "; ")});
    log_.info("serving " + plan_.name + " as process " + std::to_string(::getpid()));
    on_ready();
    {
      async::Loop loop;
      loop.run(async::race(serve_all(), serve_control(std::move(control))));
    }
    audit_.try_to_add({.event = "stop", .subject = "the gateway of " + plan_.name});
  }

 private:
  struct Served {
    std::string container_id;
    std::shared_ptr<client::Client> server;
    UniqueFd events{};
  };

  static backend::Container container_in(const lifecycle::GatewayPlan& plan, const std::string& instance) {
    return {.id = plan.container_id,
            .name = backend::container_name(plan.name),
            .labels = backend::instance_labels(instance, "")};
  }

  async::Task<> serve(Served& one) {
    gateway::EgressAcceptor acceptor{gateway_, one.server};
    const std::function<UniqueFd(const std::stop_token&)> reopen = [this, &one](auto& stop) {
      return reopen_event_stream(one, stop);
    };
    while (one.events) {
      co_await acceptor.listen(std::move(one.events));
      one.events = co_await async::from_thread(reopen);
    }
  }

  async::Task<> serve_sidecar(Served& sidecar) {
    try {
      co_await serve(sidecar);
    } catch (const std::runtime_error& error) {
      log_.error(error.what());
    }
  }

  // The gateway ends with the sandbox, which comes first.
  async::Task<> serve_all() {
    async::TaskGroup sidecars;
    for (auto one = std::next(served_.begin()); one != served_.end(); ++one)
      sidecars.start(serve_sidecar(*one));
    co_await serve(served_.front());
  }

  async::Task<> serve_control(UniqueFd socket) {
    async::Descriptor listener{std::move(socket)};
    while (true) {
      co_await listener.readable();
      const UniqueFd caller{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (!caller) continue;
      matcher_.set_changes(folder_.load().changes);
      gateway_.review.notify_all();
      // The first turn lets each stream see the change, and the second lets it close.
      co_await async::yield();
      co_await async::yield();
      send_some(caller.get(), "\n");
    }
  }

  // A tunnel can be cut while the sandbox lives on.
  UniqueFd reopen_event_stream(const Served& one, const std::stop_token& stop) {
    using namespace std::chrono_literals;
    const Deadline give_up{5min};
    log_.info("the connection to the sandbox has ended");
    for (auto pause = 10ms; folder_.has_plan() && !give_up.passed(); pause = std::min(2 * pause, 1000ms)) {
      pause_for(pause, stop);
      if (stop.stop_requested()) break;
      try {
        if (context_.backend->find(one.container_id).value_or(backend::Container{}).state !=
            backend::ContainerState::running)
          break;
        auto stream = gateway::open_event_stream(*one.server, stop);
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
  gateway::Gateway gateway_{matcher_, authority_, audit_, net::host_network(), plan_.name};
  std::list<Served> served_;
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
