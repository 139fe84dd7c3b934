#include "run/shell_reports.h"
#include "support/rig.h"
#include "system/process_table.h"
#include "wire/url.h"

namespace sandboxctl::test {

TEST_CASE("durations") {
  CHECK(parse_duration("90") == 90s);
  CHECK(parse_duration("1.5s") == 1500ms);
  CHECK(parse_duration("500ms") == 500ms);
  CHECK(parse_duration("2m") == 2min);
  CHECK(parse_duration(" 1H30m ") == 90min);
  for (const auto* bad : {"", "s", "-1", "1x", "1h30", "1..2s", "1e3", "inf", "1,5s"}) {
    CHECK_FAILS(parse_duration(bad), "is not a duration");
  }
  CHECK_FAILS(parse_duration("99999999999999999999h"), "longer than a year");
}

TEST_CASE("sizes are binary however they are spelt") {
  for (const auto* text : {"512m", "512MB", "512MiB", "512 mib", "0.5G", "536870912"})
    CHECK(parse_size(text) == 512 * MiB);
  for (const auto* bad : {"", "MB", "-1", "5x", "1g1m", "5mibs"})
    CHECK_FAILS(parse_size(bad), "is not a size");
  CHECK_FAILS(parse_size("99999999999T"), "limit_exceeded");
  CHECK(format_size(512) == "512 B");
  CHECK(format_size(1536 * MiB) == "1.5 GiB");
}

TEST_CASE("mounts") {
  const auto read = [](const std::string& text) {
    const auto mount = parse_mount(text);
    return mount.host.string() + " " + mount.guest + " " + std::string{to_string(mount.mode)};
  };
  CHECK(read(".") == ". /workspace auto");
  CHECK(read("a,b:ro") == "a,b /workspace ro");
  CHECK(read("src:/src") == "src /src auto");
  CHECK(read("src:/src:rw") == "src /src rw");
  CHECK(read(R"("host=a,b:""c""",mode=ro,guest=/x=y)") == R"(a,b:"c" /x=y ro)");
  CHECK_FAILS(parse_mount("a:/b:rx"), "use one of: cow, rw, ro, copy");
  CHECK_FAILS(parse_mount("a:b"), "'b' is not an absolute path or a mount mode");
  CHECK_FAILS(parse_mount("a:/b:ro:z"), "too many colons");
  CHECK_FAILS(parse_mount("mode=ro"), "no host path");
  CHECK_FAILS(parse_mount("\"host=a"), "not closed");
}

TEST_CASE("a query carries any bytes") {
  const wire::Query query{{"path", random_bytes(500, 1)}, {"user", "a&b=c+d e#"}};
  CHECK(wire::parse_target(wire::make_target("/x", query)).query == query);
  CHECK_FAILS(wire::parse_target("/x?a=%4"), "invalid_argument");
  CHECK_FAILS(wire::parse_target("/x?a=1&a=2"), "repeats");
}

TEST_CASE("a process cannot forge its parent through its name") {
  const auto process = server::parse_process(7, "7 (a) S 1 b) S 42 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 99 0",
                                             "Max file locks   1000000000005   unlimited   locks\n");
  CHECK(process.value_or(server::ProcessEntry{}).parent == 42);
  CHECK(process.value_or(server::ProcessEntry{}).started == 99);
  CHECK(process.value_or(server::ProcessEntry{}).tag == server::idle_tag + 5);
}

TEST_CASE("shell reports are found among noise") {
  server::ShellReportReader reader;
  CHECK(reader.feed(std::string(100'000, 'x') + "\nended 1 999\nend").empty());
  const auto reports = reader.feed("ed 12 7\n");
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].ended == server::Tag{12});
  CHECK(reports[0].status == 7);
}

}  // namespace sandboxctl::test
