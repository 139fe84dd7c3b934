// The host's end against servers that are broken or hostile.
#include "client/client.h"

#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/socket.h"
#include "client/routes.h"
#include "net/reply_reader.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

// Gives each reply in turn, each after it has read something, and then waits for the client to leave.
class ScriptedServer {
 public:
  explicit ScriptedServer(Words replies) : replies_(std::move(replies)) {}

  [[nodiscard]] net::Dialer dialer() {
    return [this] {
      auto ends = make_socket_pair();
      threads_.emplace_back([this, socket = std::move(ends.second)] { serve(socket.get()); });
      return std::move(ends.first);
    };
  }
  [[nodiscard]] std::size_t connections() const { return threads_.size(); }

 private:
  void serve(int socket) const {
    std::array<char, 4096> buffer{};
    for (const auto& reply : replies_) {
      if (!read_some(socket, buffer) || reply.empty()) return;
      send_some(socket, reply);
    }
    while (read_some(socket, buffer)) {
    }
  }

  Words replies_;
  std::vector<std::jthread> threads_;
};

constexpr auto upgraded = "HTTP/1.1 101 X\r\n\r\n";

std::string failure_against(const Words& replies) {
  ScriptedServer server{replies};
  client::Client client{"box", server.dialer(), "", 300ms};
  return failure_of([&] { client.run({.line = "true"}, {}); });
}

}  // namespace

TEST_CASE("a server that is silent, or hangs up, is dead") {
  CHECK_THAT(failure_against({}), Has("sandbox_dead"));
  CHECK_THAT(failure_against({upgraded}), Has("sandbox_dead: the sandbox 'box' does not answer"));
  CHECK_THAT(failure_against({upgraded, ""}), Has("sandbox_dead"));
}

TEST_CASE("a server's nonsense is an error, and its text cannot drive a terminal") {
  using wire::FrameType;
  CHECK_THAT(failure_against({upgraded, "not a frame"}), Has("protocol_error"));
  CHECK_THAT(
      failure_against({upgraded, encode_frame(FrameType::result, R"({"outcome":"exited","exit_code":999})")}),
      Has("protocol_error"));
  CHECK_THAT(failure_against({upgraded, encode_frame(FrameType::result, std::string(9000, '['))}),
             Has("nested"));
  CHECK_THAT(
      failure_against({upgraded, encode_frame(FrameType::error, R"({"error":{"message":"\u001b[2J"}})")}),
      Has("internal: ?[2J"));
}

TEST_CASE("a POST is not sent again when a reused connection dies") {
  ScriptedServer server{{"HTTP/1.1 204 X\r\n\r\n", ""}};
  client::Client client{"box", server.dialer(), ""};
  client.call({.method = "POST", .target = "/"});
  CHECK_FAILS(client.call({.method = "POST", .target = "/"}), "sandbox_dead");
  CHECK(server.connections() == 1);
}

TEST_CASE("a GET is sent again when a reused connection dies, and only then") {
  ScriptedServer server{{"HTTP/1.1 204 X\r\n\r\n", ""}};
  net::HttpClient client{server.dialer()};
  client.send({.target = "/"});
  CHECK(client.send({.target = "/"}).status == 204);
  CHECK(server.connections() == 2);

  ScriptedServer mute{{""}};
  CHECK_THROWS_WITH(net::HttpClient{mute.dialer()}.send({.target = "/"}), Has("closed before the reply"));
  CHECK(mute.connections() == 1);
}

TEST_CASE("a reply reads the same wherever it is cut into pieces") {
  const std::string reply = GENERATE(
      "HTTP/1.1 200 X\r\nA: b\r\nContent-Length: 5\r\n\r\nhello", "HTTP/1.1 200 X\r\nA: b\r\n\r\nhello",
      "HTTP/1.1 200 X\r\nA: b\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n");
  for (std::size_t piece = 1; piece <= reply.size(); ++piece) {
    net::Response response;
    const Sink none;
    net::ReplyReader reader{response, none};
    for (std::size_t at = 0; at < reply.size(); at += piece) reader.feed(reply.substr(at, piece));
    CHECK(reader.leaves_connection_usable() == (reply.size() > 30));
    reader.finish();
    CHECK(response.headers["a"] + response.body == "bhello");
  }
}

TEST_CASE("a reply that is cut short, endless in its head or no HTTP is refused") {
  const auto failure = [](const std::string& reply) -> std::string {
    net::Response response;
    const Sink none;
    net::ReplyReader reader{response, none};
    try {
      reader.feed(reply);
      reader.finish();
      return "accepted";
    } catch (const net::TransportError& error) {
      return error.what();
    }
  };
  const std::string chunked = "HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n";
  CHECK_THAT(failure("HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\nhello"), Has("within the reply"));
  CHECK_THAT(failure("HTTP/1.1 200 X\r\nCont"), Has("within the reply"));
  CHECK_THAT(failure(chunked + "2\r\nhe\r\n"), Has("within the reply"));
  CHECK_THAT(failure(chunked + "2;" + std::string(40'000, 'x')), Has("too long"));
  CHECK_THAT(failure("HTTP/1.1 200 X\r\nA: " + std::string(40'000, 'x')), Has("not valid HTTP"));
  CHECK_THAT(failure("SSH-2.0-OpenSSH\r\n\r\n"), Has("not valid HTTP"));
}

TEST_CASE("text in a target or a header cannot start another line of the request") {
  ScriptedServer server{{}};
  net::HttpClient client{server.dialer()};
  CHECK_THROWS_WITH(client.send({.target = "/a b"}), Has("HTTP forbids"));
  CHECK_THROWS_WITH(client.send({.target = "/a\r\nB:c"}), Has("HTTP forbids"));
  CHECK_THROWS_WITH(client.send({.target = "/", .headers = {"A: b\nC: d"}}), Has("HTTP forbids"));
}

TEST_CASE("the socket route follows no link, and takes a path of any length") {
  const Rig rig;
  const auto listener = listen_unix(rig.scratch / "real");
  const auto control_dir = rig.folder(std::string(200, 'd'));
  fs::create_symlink(rig.scratch / "real", client::socket_in(control_dir));
  CHECK_FAILS(client::socket_route(control_dir)(), "non-socket");
  fs::rename(rig.scratch / "real", client::socket_in(control_dir));
  CHECK(client::socket_route(control_dir)());
}

}  // namespace sandboxctl::test
