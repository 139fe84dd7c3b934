#include <linux/filter.h>

#include <random>

#include "backend/local/compact_filter.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/images/registry.h"
#include "backend/local/network.h"
#include "backend/local/store.h"
#include "backend/local/user_namespace.h"
#include "base/text.h"
#include "support/rig.h"

namespace sandboxctl::test {

namespace local = backend::local;

TEST_CASE("a user keeps their own id, and subordinate ids fill the rest") {
  const auto map = [](std::uint32_t id, std::string_view file) {
    return join(local::map_ids(id, {"1000", "me"}, file), " ");
  };
  CHECK(map(1000, "me:100000:65536\n") == "0 100000 1000 1001 101000 64536 1000 1000 1");
  CHECK(map(1000, "# a comment\r\nyou:5:5\r\n1000:100000:600\r\nme:300000:600") ==
        "0 100000 600 600 300000 400 1001 300400 200 1000 1000 1");
  CHECK(map(900000, "me:100000:65536") == "0 100000 65536 900000 900000 1");
  CHECK(map(1000, "you:100000:65536\nme:0:10\nme:x:10\nme:100000").empty());
}

TEST_CASE("all spellings of an image's reference are one") {
  for (const auto* text :
       {"ubuntu", "ubuntu:latest", "library/ubuntu", "docker.io/ubuntu", "index.docker.io/library/ubuntu"})
    CHECK(local::parse_reference(text).text() == "ubuntu:latest");
  CHECK(local::parse_reference("ubuntu").repository == "library/ubuntu");
  const auto digest = "sha256:" + std::string(64, 'a');
  const auto pinned = local::parse_reference("localhost:5000/team/app:1@" + digest);
  CHECK((pinned.registry == "localhost:5000" && pinned.text() == "localhost:5000/team/app@" + digest));
  for (const auto* bad :
       {"", "Ubuntu", "a b", "a:", "a:b?c", "a/../b", "a//b", "a@sha256:12", "a:..", "host.example?/a"})
    CHECK_FAILS(local::parse_reference(bad), "is not an image reference");
}

TEST_CASE("a registry's challenge may quote commas") {
  const auto challenge =
      local::parse_challenge(R"(Bearer Realm="https://a/b", service=c,scope="d:pull,push")");
  CHECK(challenge.scheme == "bearer");
  CHECK(challenge.parameters == Labels{{"realm", "https://a/b"}, {"scope", "d:pull,push"}, {"service", "c"}});
}

TEST_CASE("a name server on the host's loopback is reached through pasta") {
  CHECK(local::resolv_conf_for(
            "# mine\nnameserver 127.0.0.53\nnameserver fe80::1\nnameserver\t10.0.0.2\r\nsearch a b\r\n") ==
        "nameserver 10.211.73.3\nnameserver 10.0.0.2\nsearch a b\n");
}

TEST_CASE("NFS cannot hold a store, and ext4 can") {
  CHECK(local::unfit_file_system(0x6969) == "NFS");
  CHECK(local::unfit_file_system(0xEF53).empty());
}

TEST_CASE("a layer is refused past its limits, also when its files are sparse or its archive has no end") {
  const Rig rig;
  const auto read = [&](const std::string& script) {
    const auto archive = run({"env", "-C", rig.scratch, "bash", "-ec", script}).out;
    std::string_view rest = archive;
    const auto source = [&](std::span<char> buffer) {
      const auto count = rest.copy(buffer.data(), buffer.size());
      rest.remove_prefix(count);
      return count;
    };
    return failure_of([&] {
      local::read_layer(source, layer::encode_entries([](std::string_view) {}),
                        local::Whiteouts::delete_files, {.bytes = MiB, .entries = 3});
    });
  };
  CHECK(read("touch a b c; tar -cz a b c") == "no error");
  CHECK_THAT(read("touch d; tar -cz a b c d"), Has("over 3 files"));
  CHECK_THAT(read("truncate -s 1T a; tar -cS a"), Has("over 1 MiB"));
  CHECK_THAT(read("{ tar -c b; head -c 2M /dev/zero; } | gzip"), Has("over 1 MiB"));
}

TEST_CASE("a compacted filter decides as the original does") {
  const auto decide = [](const std::string& program, std::uint32_t number) {
    for (std::size_t place = 0;; ++place) {
      sock_filter step{};
      program.copy(reinterpret_cast<char*>(&step), sizeof step, place * sizeof step);
      if (step.code == (BPF_RET | BPF_K)) return step.k;
      const auto test = BPF_OP(step.code);
      const bool holds =
          test == BPF_JEQ ? number == step.k : number > step.k || (test == BPF_JGE && number == step.k);
      place += test == BPF_JA ? step.k : holds ? step.jt : step.jf;
    }
  };
  std::mt19937 random{1};
  std::size_t before = 0, after = 0;
  for (int round = 0; round < 60; ++round) {
    // Most steps are cases with one of a few targets, as in a filter that libseccomp has compiled.
    const std::uint32_t steps = 1 + (random() % 250);
    std::vector<sock_filter> codes;
    for (std::uint32_t place = 0, number = 0; place < steps; ++place) {
      const auto to_end = [&] {
        return static_cast<std::uint8_t>(steps - place - 1 + (random() % 8 == 0 ? 1 : 0));
      };
      const auto to_any = [&] { return static_cast<std::uint8_t>(random() % (steps - place)); };
      number = random() % 10 == 0 ? random() % 60 : number + 1;
      const auto kind = random() % 60;
      codes.push_back(kind == 0   ? sock_filter{BPF_JMP | BPF_JA, 0, 0, to_any()}
                      : kind == 1 ? sock_filter{BPF_JMP | BPF_JGT, to_any(), to_any(), number}
                      : kind == 2 ? sock_filter{BPF_JMP | BPF_JEQ, to_any(), 0, number}
                                  : sock_filter{BPF_JMP | BPF_JEQ, to_end(), 0, number});
    }
    codes.insert(codes.end() - 1, {BPF_RET | BPF_K, 0, 0, 7});
    codes.back() = {BPF_RET | BPF_K, 0, 0, 8};
    codes.push_back({BPF_RET | BPF_K, 0, 0, 9});
    const std::string program{reinterpret_cast<const char*>(codes.data()),
                              codes.size() * sizeof(sock_filter)};
    const auto compacted = backend::local::compact_filter(program);
    for (std::uint32_t number = 0; number < 100; ++number)
      REQUIRE(decide(compacted, number) == decide(program, number));
    before += program.size();
    after += compacted.size();
  }
  CHECK(after < before * 3 / 4);
}

}  // namespace sandboxctl::test
