#include "serve/guest.h"

#include "serve/limits.h"

namespace sandboxctl::serve {
namespace {

constexpr std::size_t max_idle_connections = 2;

}  // namespace

Task<std::shared_ptr<Sandbox>> Guest::sandbox() {
  if (sandbox_) co_return sandbox_;
  const auto turn = co_await dialing_.acquire();
  const auto attach = [manager = manager_, name = name_] {
    return std::make_shared<Sandbox>(manager.attach(name));
  };
  if (!sandbox_) sandbox_ = co_await blocking(attach);
  co_return sandbox_;
}

// The client's hooks wait for a rollback and keep a gateway alive, so they run before an idle connection is
// used too.
Task<std::unique_ptr<async::Stream>> Guest::connect() {
  const auto attached = co_await sandbox();
  const auto turn = co_await dialing_.acquire();
  std::erase_if(idle_, [](const auto& connection) { return !connection->is_quiet(); });
  const auto prepare = [client = Sandbox::State::of(*attached).client, dials = idle_.empty()] {
    client->begin_call();
    try {
      return dials ? client->dial() : UniqueFd{};
    } catch (const net::TransportError& error) {
      fail(ErrorCode::sandbox_dead, std::string{"the sandbox does not answer: "} + error.what());
    }
  };
  auto socket = co_await blocking(prepare);
  if (socket) co_return std::make_unique<async::Stream>(std::move(socket));
  auto connection = std::move(idle_.back());
  idle_.pop_back();
  co_return connection;
}

void Guest::give_back(std::unique_ptr<async::Stream> connection) {
  connection->release_buffer();
  if (idle_.size() < max_idle_connections) idle_.push_back(std::move(connection));
}

std::string Guest::authorization() const { return "Bearer " + Sandbox::State::of(*sandbox_).client->token(); }

GuestCall::~GuestCall() {
  if (exchange_ && exchange_->leaves_connection_usable()) guest_->give_back(std::move(stream_));
}

Task<> GuestCall::write_head(std::string_view start) {
  stream_ = co_await guest_->connect();
  exchange_ = std::make_unique<gateway::Http1Exchange>(*stream_);
  request_.headers.set("host", "sandbox");
  request_.headers.set("authorization", guest_->authorization());
  co_await exchange_->write_head(request_, start);
}

Task<> GuestCall::read_head() {
  const auto reply = co_await exchange_->read_head();
  if (!reply) fail(ErrorCode::sandbox_dead, "the sandbox has closed the connection");
  if (reply->status < 300) co_return;
  const auto body = co_await gateway::read_whole(*exchange_, limits::json_bytes);
  const auto error = wire::decode_error(body);
  fail(error.code(), error.what(), error.hint());
}

Task<> GuestCall::send(std::string body) {
  request_.length = body.size();
  co_await write_head(body);
  co_await exchange_->end(request_.headers);
  co_await read_head();
}

Task<> GuestCall::write_all_and_wait(BodySource source) {
  while (true) {
    const auto piece = co_await source();
    if (piece.empty()) break;
    co_await async::within(limits::silence, exchange_->write_body(piece));
  }
  co_await exchange_->end(request_.headers);
  co_await async::fail_after(limits::idle_connection);
}

// The guest may refuse before it has read all.
Task<> GuestCall::send_stream(BodySource source) {
  co_await write_head("");
  co_await async::race(read_head(), write_all_and_wait(std::move(source)));
}

Task<> GuestCall::upgrade(std::string protocol) {
  request_.headers.set("connection", "Upgrade");
  request_.headers.set("upgrade", std::move(protocol));
  return send();
}

Task<Json> GuestCall::read_json() {
  const auto body = co_await gateway::read_whole(*exchange_, limits::json_bytes);
  co_return wire::parse_json(body, ErrorCode::protocol_error);
}

}  // namespace sandboxctl::serve
