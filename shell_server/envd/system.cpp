// These routes measure the sandbox, and join a connection to one of its ports.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "egress/socket_splice.h"
#include "envd/routes.h"
#include "system/cgroup.h"
#include "wire/json.h"

namespace sandboxctl::server::envd {
namespace {

using Splices = std::list<std::shared_ptr<SocketSplice>>;

// The connection must not block the server, since a listener's queue may be full.
template <typename Address>
UniqueFd begin_connection(int family, const Address& address) {
  UniqueFd socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const bool has_begun =
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno == EINPROGRESS;
  return has_begun ? std::move(socket) : UniqueFd{};
}

class PortCall final : public Call {
 public:
  PortCall(EventLoop& loop, std::shared_ptr<Splices> splices, std::uint16_t port, Exchange& exchange)
      : loop_(loop),
        splices_(std::move(splices)),
        port_(port),
        exchange_(exchange),
        connected_(loop, Readiness::writable, [this] { finish(); }) {
    try_next_address();
  }

 private:
  // A server that listens on `localhost` may have picked either address.
  void try_next_address() {
    socket_.reset();
    while (!socket_ && tries_ < 2) {
      socket_ =
          tries_ == 0
              ? begin_connection(AF_INET, sockaddr_in{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}, {}})
              : begin_connection(AF_INET6, sockaddr_in6{AF_INET6, htons(port_), 0, in6addr_loopback, 0});
      ++tries_;
    }
    if (socket_) return connected_.start(socket_.get());
    exchange_.reply_error({ErrorCode::not_ready,
                           "the sandbox runs, but its port is not open: " + std::to_string(port_),
                           "start a server on it"});
  }

  void finish() {
    int failure = 0;
    socklen_t size = sizeof failure;
    ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
    connected_.stop();
    if (failure != 0) return try_next_address();
    exchange_.upgrade(wire::port_protocol);
    const auto place = splices_->emplace(splices_->end());
    const auto forget = [&loop = loop_, splices = splices_, place] {
      loop.retire(std::move(*place));
      splices->erase(place);
    };
    *place = std::make_shared<SocketSplice>(
        loop_, std::move(socket_), exchange_.take_socket(), [](std::uint64_t) { return false; }, forget);
  }

  EventLoop& loop_;
  std::shared_ptr<Splices> splices_;
  std::uint16_t port_;
  Exchange& exchange_;
  int tries_ = 0;
  UniqueFd socket_;
  Watch connected_;
};

std::unique_ptr<Call> reply_metrics(Request& /*request*/, Exchange& exchange) {
  struct statvfs disk{};
  check(::statvfs("/", &disk), "measure the disk");
  exchange.reply(wire::dump({{"cpuMicroseconds", Cgroup::processor_microseconds()},
                             {"cpuCount", ::sysconf(_SC_NPROCESSORS_ONLN)},
                             {"memTotal", ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)},
                             {"memUsed", Cgroup{}.memory_used()},
                             {"memCache", Cgroup::cache_used()},
                             {"diskUsed", (disk.f_blocks - disk.f_bavail) * disk.f_frsize},
                             {"diskTotal", disk.f_blocks * disk.f_frsize}}));
  return nullptr;
}

}  // namespace

std::vector<Endpoint> system_routes(Services& services) {
  const auto join_port = [&services, splices = std::make_shared<Splices>()](Request& request,
                                                                            Exchange& exchange) {
    require_upgrade(request, wire::port_protocol);
    const auto port = static_cast<std::uint16_t>(query_number(request, "port", UINT16_MAX).value_or(0));
    return std::make_unique<PortCall>(services.loop, splices, port, exchange);
  };
  return {{"GET", "/v1/envd/metrics", reply_metrics}, {"GET", "/v1/envd/port", join_port, {"port"}}};
}

}  // namespace sandboxctl::server::envd
