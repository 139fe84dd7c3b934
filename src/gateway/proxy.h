#pragma once

#include <list>

#include "gateway/client_connection.h"

namespace sandboxctl::gateway {

/// The proxy serves all clients of one sandbox, and closes idle ones to make room.
class Proxy {
 public:
  explicit Proxy(Gateway& gateway);

  /// `number` may be 0. `destination` is as for ClientConnection::serve.
  void add_client(std::uint64_t number, std::optional<net::Site> destination,
                  async::Task<UniqueFd> connecting);
  /// Tells that a client has half-closed after this many bytes.
  void end_input(std::uint64_t number, std::uint64_t bytes);

 private:
  struct Client {
    std::uint64_t number = 0;
    std::optional<std::uint64_t> input_size{};
    std::optional<async::Stream> stream{};
    std::optional<ClientConnection> connection{};
    bool is_closing = false;
    async::Signal closing{};
  };

  async::Task<> run_client(std::uint64_t number, std::optional<net::Site> destination,
                           async::Task<UniqueFd> connecting);
  async::Task<> serve(Client& client, std::optional<net::Site> destination, async::Task<UniqueFd> connecting,
                      bool has_room);
  async::Task<> review_now_and_then();
  bool make_room();
  static void close(Client& client);

  Gateway& gateway_;
  std::list<Client> clients_;
  async::TaskGroup tasks_;
};

}  // namespace sandboxctl::gateway
