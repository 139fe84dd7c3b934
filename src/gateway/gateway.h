#pragma once

#include "async/tasks.h"
#include "gateway/model_observer.h"
#include "net/limits.h"
#include "net/network.h"
#include "policy/audit.h"
#include "policy/limits.h"
#include "policy/matcher.h"
#include "tls/tls.h"

namespace sandboxctl::gateway {

/// All connections of one sandbox share this state, on one loop.
struct Gateway {
  policy::PolicyMatcher& matcher;
  tls::CertificateAuthority& authority;
  policy::AuditLog& audit;
  net::Network network;
  /// With the sandbox's name, the log gives the command that would lift a denial.
  std::string sandbox_name{};
  std::size_t max_clients = policy::limits::clients;
  Clock::duration silence = net::limits::silence;
  /// With an observer, the proxy's port is also the model's own, so that a client needs no name and no CA.
  ModelObserver* model_observer = nullptr;

  /// This counts the bytes of bodies that are in memory.
  std::size_t held_bytes = 0;
  std::size_t open_requests = 0;
  /// This is notified when the rules have changed, and now and then, so that each stream checks itself.
  async::Signal review{};

  /// `event` is `denied` or `failed`.
  void log_refusal(const std::string& event, const std::string& subject, const Error& error) const;
};

/// Adds to a count for as long as it lives.
class Share {
 public:
  explicit Share(std::size_t& total, std::size_t amount = 0) : total_(total) { set(amount); }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { set(0); }

  void set(std::size_t amount) { total_ += amount - std::exchange(amount_, amount); }
  [[nodiscard]] std::size_t total() const { return total_; }

 private:
  std::size_t& total_;
  std::size_t amount_ = 0;
};

/// Ends one stream that has gone silent, or whose site the user has denied since it began.
struct StreamMonitor {
  explicit StreamMonitor(Gateway& its_gateway) : gateway(its_gateway), silence(gateway.silence) {}

  void note_activity() { last_activity = Clock::now(); }
  /// Ends only by throwing.
  async::Task<> run();

  Gateway& gateway;
  Clock::duration silence;
  std::optional<net::Site> site;
  Clock::time_point last_activity = Clock::now();
};

}  // namespace sandboxctl::gateway
