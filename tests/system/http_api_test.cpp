#include <list>

#include "support/raw_http.h"
#include "support/rig.h"
#include "wire/frames.h"
#include "wire/json.h"

namespace sandboxctl::test {

using wire::Json;

TEST_CASE("the API serves curl over tcp, on loopback only", "[docker]") {
  const Rig rig;
  auto box = rig.start({.route = Route::tcp});
  const auto info = box.info();
  CHECK(output_of({"docker", "port", rig.container}) == "29517/tcp -> " + info.endpoint.substr(7));
  CHECK(info.endpoint.starts_with("http://127.0.0.1:"));
  CHECK(Json::parse(curl(info, "/v1/health").body)["status"] == "ready");

  auto result = Json::parse(
      curl(info, "/v1/shell", R"({"command": "A=1; cat; echo e >&2; false", "stdin_base64": "Yf8="})").body);
  CHECK(result["duration_ms"].is_number());
  result.erase("duration_ms");
  CHECK(result ==
        Json::parse(R"({"outcome": "exited", "exit_code": 1, "stdout": "a\ufffd", "stdout_base64": "Yf8=",
      "stderr": "e\n", "truncated": false, "shell_restarted": false, "out_of_memory": false})"));
  CHECK(Json::parse(curl(info, "/v1/exec", R"({"argv": ["seq", "9"], "max_output": 4})", {"--http1.0"})
                        .body)["stdout"] == "1\n9\n");

  const auto data = random_bytes(2 * MiB, 1);
  CHECK(curl(info, "/v1/files?path=a+b", data, {"-X", "PUT"}).status == 204);
  CHECK((curl(info, "/v1/files?path=a%20b").body == data));
  CHECK(Json::parse(curl(info, "/v1/files/list?path=.").body)["entries"][1]["name"] == "a b");
  CHECK(curl(info, "/v1/files?path=none").status == 404);
  CHECK(curl(info, "/v1/files?path=/root/x").status == 403);
  CHECK(curl(info, "/v1/files?path=x&usr=root").status == 400);
  CHECK(curl(info, "/v1/shell").status == 405);
  CHECK(curl(info, "/v2").status == 404);
  CHECK(curl(info, "/v1/sessions/default/state").status == 200);
  CHECK(curl(info, "/v1/sessions/other/state").status == 404);
  CHECK(curl(info, "/v1/tree?path=x", "no tree", {"-X", "PUT"}).status == 409);

  CHECK(Json::parse(curl(info, "/", R"({"message": "echo $A; echo e >&2; exit 3"})").body) ==
        Json::parse(
            R"({"status": "success", "output": {"stdout": "1\n", "stderr": "e\n", "return_code": 3}})"));
}

TEST_CASE("a request without the token gets 401, and does nothing") {
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tcp)});
  auto stranger = box.info();
  const auto hash = run({"sha256sum"}, stranger.token).out.substr(0, 64);
  for (const auto& token : Words{"", "wrong", stranger.token + "0", hash}) {
    stranger.token = token;
    for (const auto* path : {"/v1/health", "/v1/channel", "/v1/files?path=/etc/passwd", "/none"}) {
      CHECK(curl(stranger, path).status == 401);
    }
    CHECK(curl(stranger, "/", R"({"message": "touch ran"})").status == 401);
  }
  CHECK_FAILS(box.stat("ran"), "not_found");
}

TEST_CASE("requests past the limits are refused, and those within them are not") {
  const Rig rig;
  auto box = rig.start();
  const auto info = box.info();
  const auto refusal = [&](const std::string& body, const Words& flags = {}) {
    const auto reply = curl(info, "/v1/shell", body, flags);
    return std::to_string(reply.status) + reply.body;
  };
  const auto padded = [](std::size_t size) { return R"({"command": ")" + std::string(size, ' ') + "\"}"; };
  CHECK_THAT(refusal(padded(7 * MiB), {"-H", "X: " + std::string(30 * KiB, 'x')}), Has("200{"));
  CHECK_THAT(refusal("{}", {"-H", "X: " + std::string(33 * KiB, 'x')}), Has("413") && Has("32 KiB"));
  CHECK_THAT(refusal(padded(9 * MiB)), Has("413") && Has("8 MiB"));
  CHECK_THAT(refusal(padded(9 * MiB), {"-H", "Transfer-Encoding: chunked"}), Has("413"));
  CHECK_THAT(refusal(std::string(MiB, '[')), Has("413") && Has("nested"));
  CHECK_THAT(refusal("[" + std::string(MiB, ',')), Has("413") && Has("values"));
  CHECK_THAT(refusal("{'command'}"), Has("400") && Has("malformed"));

  const RawConnection garbage{info};
  garbage.send("\x16\x03\x01 not HTTP\r\n\r\n");
  CHECK_THAT(garbage.read_until("}"), Has("400"));

  for (int index = 1; index < 256; ++index) box.shell("", {.session = std::to_string(index)});
  CHECK_FAILS(box.shell("", {.session = "more"}), "256 sessions");
  box.close_session("1");
  CHECK(box.shell("", {.session = "more"}).ok());
}

TEST_CASE("connections are limited, and strangers cannot take the places") {
  const Rig rig;
  auto box = rig.start();
  const auto info = box.info();
  const auto health = request_start(info, "GET", "/v1/health") + "\r\n";

  std::list<RawConnection> connections;
  for (int index = 0; index < 200; ++index) connections.emplace_back(info);
  CHECK(connections.front().read_until("never").empty());

  std::string reply;
  int admitted = -1;
  for (; admitted < 600 && !Has("429").match(reply); ++admitted) {
    connections.emplace_back(info).send(health);
    reply = connections.back().read_until("}");
  }
  CHECK(admitted == 511);  // and the library's own
  connections.clear();
  CHECK(eventually([&] { return curl(info, "/v1/health").status == 200; }));
}

TEST_CASE("pipelined requests are answered in order, and a client that vanishes cancels its command") {
  const Rig rig;
  auto box = rig.start();
  const auto info = box.info();
  const auto post = [&](const std::string& line) {
    const auto body = wire::dump({{"command", line}});
    return request_start(info, "POST", "/v1/shell") + "Content-Length: " + std::to_string(body.size()) +
           "\r\n\r\n" + body;
  };
  const auto sleepers = [&] { return box.exec({"bash", "-c", counting("count sleep")}).out; };
  {
    const RawConnection client{info};
    client.send(post("A=first") + post("echo $A-second") + post("sleep 300"));
    CHECK_THAT(client.read_until("first-second"), Has("first-second"));
    REQUIRE(eventually([&] { return sleepers() == "1\n"; }));
  }
  CHECK(eventually([&] { return sleepers() == "0\n"; }));
}

TEST_CASE("a quiet command's channel has a heartbeat") {
  const Rig rig;
  auto box = rig.start();
  const RawConnection client{box.info()};
  client.send(request_start(box.info(), "GET", "/v1/channel") + "Upgrade: sandboxctl.v1\r\n\r\n" +
              encode_frame(wire::FrameType::exec, R"({"argv": ["sleep", "300"]})"));
  const auto beat = encode_frame(wire::FrameType::heartbeat);
  CHECK(client.read_until(beat).ends_with(beat));
}

}  // namespace sandboxctl::test
