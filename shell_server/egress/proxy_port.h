#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>

#include "egress/junction.h"
#include "wire/guard.h"

namespace sandboxctl::server {

/// The sandbox's end of the gateway. The host always dials in: each client of the port is announced, and
/// then joined to a connection that the gateway makes for it.
class ProxyPort {
 public:
  /// The connection on which the gateway listens.
  class Line {
   public:
    Line() = default;
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;
    virtual ~Line() = default;

    virtual void say(std::string_view news) = 0;
    [[nodiscard]] virtual bool is_congested() const = 0;
  };

  explicit ProxyPort(EventLoop& loop);

  /// Takes the port. It is kept from then on, so that the agent cannot.
  void open();
  /// The latest line is the one that counts.
  void attach(Line& line);
  void detach(const Line& line);
  /// Says what was held back while there was no line, or it was congested.
  void catch_up();

  /// For the audit log.
  void note_command(std::string command);
  /// Gives `gateway` the client that has waited longest.
  void join(UniqueFd gateway);

 private:
  void accept();
  void update_accepting();

  EventLoop& loop_;
  UniqueFd listener_;
  Watch acceptable_;
  Line* line_ = nullptr;
  std::string unsaid_;
  std::size_t lost_commands_ = 0;
  std::deque<UniqueFd> waiting_;
  std::list<std::shared_ptr<Junction>> junctions_;
};

}  // namespace sandboxctl::server
