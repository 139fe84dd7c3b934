#pragma once

#include "serve/call.h"

namespace sandboxctl::serve {

/// This is the event loop's way to the server in one sandbox. It attaches at its first use.
class Guest {
 public:
  Guest(Manager manager, std::string name, std::shared_ptr<Sandbox> attached = nullptr)
      : manager_(std::move(manager)), name_(std::move(name)), sandbox_(std::move(attached)) {}

  /// Gives a handle for blocking calls. These two throw SandboxError if the sandbox does not run.
  Task<std::shared_ptr<Sandbox>> sandbox();
  Task<std::unique_ptr<async::Stream>> connect();
  void give_back(std::unique_ptr<async::Stream> connection);
  /// Gives the value of the header Authorization, once a connection was made.
  [[nodiscard]] std::string authorization() const;

 private:
  Manager manager_;
  std::string name_;
  std::shared_ptr<Sandbox> sandbox_;
  std::vector<std::unique_ptr<async::Stream>> idle_;
  /// A sandbox that does not answer holds only one thread.
  async::Semaphore dialing_;
};

/// This is one request to a guest. Dropping it before the reply's end cancels it. All of the reply is
/// untrusted.
class GuestCall {
 public:
  GuestCall(std::shared_ptr<Guest> guest, std::string method, std::string target)
      : guest_(std::move(guest)), request_{.method = std::move(method), .target = std::move(target)} {}
  GuestCall(const GuestCall&) = delete;
  GuestCall& operator=(const GuestCall&) = delete;
  ~GuestCall();

  /// These three return once a reply that is a success has begun. They throw the guest's error otherwise.
  Task<> send(std::string body = {});
  Task<> send_stream(BodySource source);
  Task<> upgrade(std::string protocol);

  Task<Json> read_json();
  [[nodiscard]] gateway::Exchange& exchange() const { return *exchange_; }
  [[nodiscard]] async::Stream& stream() const { return *stream_; }

 private:
  Task<> write_head(std::string_view start);
  Task<> write_all_and_wait(BodySource source);
  Task<> read_head();

  std::shared_ptr<Guest> guest_;
  net::Head request_;
  std::unique_ptr<async::Stream> stream_;
  std::unique_ptr<gateway::Http1Exchange> exchange_;
};

}  // namespace sandboxctl::serve
