#include <random>

#include "support/rig.h"
#include "wire/frames.h"
#include "wire/json.h"
#include "wire/requests.h"
#include "wire/result_encoder.h"

namespace sandboxctl::test {

using wire::Json;

TEST_CASE("frames come out whole however the stream is cut") {
  std::mt19937 random{1};
  std::vector<std::string> sent;
  std::string stream;
  for (unsigned index = 0; index < 300; ++index) {
    sent.push_back(random_bytes(random() % 40, index));
    stream += encode_frame(wire::FrameType::out, sent.back());
  }
  wire::FrameDecoder decoder;
  std::vector<std::string> received;
  for (std::string_view rest = stream; !rest.empty();) {
    auto piece = rest.substr(0, 1 + (random() % 70));
    rest.remove_prefix(piece.size());
    while (const auto frame = decoder.next(piece)) received.emplace_back(frame->payload);
  }
  CHECK(received == sent);

  std::string_view huge{"\1\0\0\0\xff\xff\xff\xff", 8};
  CHECK_FAILS(decoder.next(huge), "limit_exceeded");
}

TEST_CASE("an output buffer keeps the head and the tail") {
  std::mt19937 random{2};
  for (unsigned round = 0; round < 300; ++round) {
    const std::size_t first = random() % 50;
    const std::size_t last = random() % 50;
    wire::OutputBuffer buffer{first, last};
    std::string all;
    for (auto count = random() % 8; count > 0; --count) {
      const auto piece = random_bytes(random() % 70, round);
      buffer.append(piece);
      all += piece;
    }
    const auto kept = all.size() <= first + last ? all : all.substr(0, first) + all.substr(all.size() - last);
    const auto from = random() % (kept.size() + 1);
    REQUIRE(buffer.slice(from, 30) == kept.substr(from, 30));
    REQUIRE(buffer.dropped() == all.size() - kept.size());
  }
}

TEST_CASE("the server's piecewise JSON equals the library's") {
  std::string euros = "a";
  while (euros.size() < 200'000) euros += "€\"\n";
  const auto text = GENERATE_COPY(std::string{}, euros, euros + "\xe2\x82", random_bytes(150'000, 3));
  auto out = wire::OutputBuffer::halves(MiB);
  out.append(text);
  const wire::OutputBuffer err{0, 0};
  wire::ResultEncoder encoder{{.exit_code = 3}, out, err, wire::ResultStyle::native};
  std::string json;
  for (auto piece = encoder.next(); !piece.empty(); piece = encoder.next()) json += piece;
  CHECK((Json::parse(json) == Json::parse(to_json(Result{.exit_code = 3, .out = text}))));
}

TEST_CASE("the server's JSON says where a gap is, and marks it for Microbots") {
  auto out = wire::OutputBuffer::halves(4);
  out.append("abcdefg");
  const auto encoded = [&](wire::ResultStyle style) {
    return Json::parse(wire::ResultEncoder{{}, out, out, style}.next());
  };
  CHECK(encoded(wire::ResultStyle::native)["stdout"] == "abfg");
  CHECK(encoded(wire::ResultStyle::native)["stderr_gap"].dump() == R"({"offset":2,"size":3})");
  CHECK(encoded(wire::ResultStyle::microbots)["output"]["stdout"] == "ab\n[3 bytes left out]\nfg");
}

TEST_CASE("bytes that are not text are given exactly, beside their likeness") {
  const auto json = Json::parse(to_json(Result{.out = "a\xff", .err = "ok"}));
  CHECK(json["stdout"] == "a\uFFFD");
  CHECK(json["stdout_base64"] == "Yf8=");
  CHECK_FALSE(json.contains("stderr_base64"));
}

TEST_CASE("a request's timeout defaults to 300 s, and null lifts it") {
  const auto decode = [](const std::string& body) {
    return decode_command(body, wire::CommandKind::shell, wire::Delivery::collected);
  };
  CHECK(decode(R"({"command":""})").timeout == 300s);
  CHECK(decode(R"({"command":"","timeout_ms":5})").timeout == 5ms);
  CHECK_FALSE(decode(R"({"command":"","timeout_ms":null})").timeout);
  CHECK_FAILS(decode(R"({"command":"","timeout":5})"), "'timeout' is not a known field");
  CHECK_FAILS(decode(R"({"command":1})"), "'command' must be a string");
  CHECK_FAILS(decode(R"({"command":"a\u0000"})"), "holds a NUL");
  CHECK_FAILS(decode(R"({"command":"","timeout_ms":1e30})"), "whole number");
}

}  // namespace sandboxctl::test
