#pragma once

#include "gateway/io/link.h"
#include "gateway/proxy.h"

namespace sandboxctl::gateway {

/// One client's connection.
struct ClientSide {
  explicit ClientSide(std::unique_ptr<Socket> accepted) : socket(std::move(accepted)) {}

  std::unique_ptr<Socket> socket;
  MessageReader reader{[this](std::span<char> buffer) { return socket->read(buffer); }};
  /// What its CONNECT named.
  std::optional<Site> tunnel;
  /// That of its last request.
  std::unique_ptr<Link> link;
};

/// One request, from its head to the end of its reply. The calls give whether another can follow, and throw
/// TransportError if the connection must break.
class Exchange final : Inspection {
 public:
  Exchange(Gateway& gateway, ClientSide& client) : gateway_(gateway), client_(client) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override { gateway_.held_bytes -= held_bytes_; }

  /// Throws an Error to refuse it.
  bool run(Head head);
  bool refuse(const Error& error);

 private:
  std::string_view read_some() override;
  std::string read_all(std::size_t most) override;
  std::string ask(const Upstream& upstream, const Request& request, std::string_view body) override;

  Request understand();
  void add_secret();
  bool connect();
  void send_request();
  Head fetch_reply();
  bool relay(Head reply);
  bool discard_body();

  Gateway& gateway_;
  ClientSide& client_;
  Head head_;
  /// For the audit log.
  std::string subject_ = "a malformed request";
  Passage passage_;
  std::uint64_t body_read_ = 0;
  std::size_t held_bytes_ = 0;
  bool awaits_continue_ = false, is_scrubbed_ = false, has_secret_ = false, is_allowed_ = false,
       has_replied_ = false;
};

}  // namespace sandboxctl::gateway
