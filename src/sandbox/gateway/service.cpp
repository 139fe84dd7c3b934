// The gateway's process, from its first connection to the end of its sandbox.
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <list>
#include <thread>

#include "base/draft.h"
#include "base/socket.h"
#include "gateway/proxy.h"
#include "sandbox/gateway/audit_folder.h"
#include "sandbox/gateway/plan.h"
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

// Each client takes two, and the usual soft limit is near that.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 4096));
  ::setrlimit(RLIMIT_NOFILE, &limit);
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
        server_(host.connect(container_in(plan_, instance), {.token = plan_.token, .route = plan_.route})) {}

  void run(const std::function<void()>& on_ready) {
    // They must be known before any reply is scrubbed.
    for (const auto& secret : judge_.rules.secrets()) secret->value();
    auto line = open_line();
    const auto lock = folder_.lock_service();
    audit_.add({.event = "start",
                .subject = "the gateway of " + plan_.name,
                .rule = join(describe(judge_.rules), "; ")});
    on_ready();
    for (; line; line = open_line_again()) listen(line.get());
    clients_.clear();
    audit_.try_to_add({.event = "stop", .subject = "the gateway of " + plan_.name});
  }

 private:
  struct ClientThread {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  static engine::Container container_in(const sandbox::GatewayPlan& plan, const std::string& instance) {
    return {.id = plan.container_id,
            .name = sandbox::container_name(plan.name),
            .labels = sandbox::claim_labels(instance, "")};
  }

  UniqueFd dial(const char* target, const std::stop_token& stop = {}) {
    auto socket = server_->call({.target = target, .upgrade = wire::gateway_protocol, .stop = stop}).upgraded;
    if (!socket || send_some(socket.get(), "\n") != 1)
      fail(ErrorCode::sandbox_dead, "the sandbox does not take the gateway");
    return socket;
  }

  UniqueFd open_line() try {
    auto line = dial("/v1/gateway/news");
    gateway::Socket socket{duplicate(line.get())};
    socket.patience = client::Client::default_patience;
    std::array<char, 1> greeting{};
    if (socket.read(greeting) == 0) throw gateway::TransportError{"it closed the connection"};
    return line;
  } catch (const gateway::TransportError& error) {
    fail(ErrorCode::sandbox_dead, std::string{"the sandbox does not take the gateway: "} + error.what());
  }

  // A tunnel can be cut while the sandbox lives on.
  UniqueFd open_line_again() {
    using namespace std::chrono_literals;
    const Deadline give_up{5min};
    for (auto pause = 10ms; folder_.has_plan() && !give_up.passed(); pause = std::min(2 * pause, 1000ms)) {
      std::this_thread::sleep_for(pause);
      try {
        if (host_.engine->find(plan_.container_id).value_or(engine::Container{}).state != "running") break;
        return open_line();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next turn tries again
      }
    }
    return {};
  }

  // Root in the sandbox can say anything here, at any rate.
  void listen(int line) try {
    gateway::Socket socket{duplicate(line)};
    socket.patience = std::chrono::hours{24};
    std::array<char, 16 * KiB> buffer{};
    std::string unread;
    while (const auto count = unread.size() < 16 * wire::longest_noted_command ? socket.read(buffer) : 0) {
      const auto lines = split(unread.append(buffer.data(), count), '\n');
      for (const auto one : std::span{lines}.first(lines.size() - 1)) hear(wire::decode_news(one));
      unread = std::string{lines.back()};
    }
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a new line is opened
  }

  void hear(const wire::News& news) {
    if (news.command) {
      audit_.try_to_add({.event = "command", .subject = *news.command});
      return;
    }
    clients_.remove_if([](const ClientThread& client) { return client.is_over.load(); });
    // Some may not have noticed yet that their client has gone.
    if (clients_.size() >= 2 * wire::most_proxy_connections)
      fail(ErrorCode::resource_exhausted, "too many clients");
    auto& client = clients_.emplace_back();
    client.thread = std::jthread{[this, &client](const std::stop_token& stop) {
      serve(stop);
      client.is_over = true;
    }};
  }

  void serve(const std::stop_token& stop) noexcept try {
    block_sigpipe();
    const auto socket = dial("/v1/gateway/client", stop);
    const int room = 1 * MiB;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    const std::stop_callback unblock{stop, [&] { ::shutdown(socket.get(), SHUT_RDWR); }};
    gateway::serve_client(gateway_, duplicate(socket.get()));
  } catch (const std::exception& error) {
    audit_.try_to_add({.event = "failed", .subject = "a connection", .reason = error.what()});
  }

  const Manager::Host& host_;
  sandbox::GatewayFolder folder_;
  sandbox::GatewayPlan plan_;
  gateway::Judge judge_;
  gateway::Authority authority_;
  gateway::AuditLog audit_;
  gateway::Gateway gateway_{judge_, authority_, audit_, gateway::host_network()};
  std::shared_ptr<client::Client> server_;
  std::list<ClientThread> clients_;
};

}  // namespace

void Manager::serve_gateway(const std::string& instance, const std::function<void()>& on_ready) const {
  if (!sandbox::is_instance(instance))
    fail(ErrorCode::invalid_argument, in_quotes(printable(instance)) + " is not an instance",
         "a start runs this by itself");
  allow_many_descriptors();
  GatewayService{*host_, instance}.run(on_ready);
}

}  // namespace sandboxctl
