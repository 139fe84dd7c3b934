// Starts of three Compose services, on Docker and on the local engine, beside Docker Compose.

#include <unistd.h>

#include <fstream>

#include "harness.h"

namespace bench {
namespace {

constexpr auto plain_services = R"(
services:
  app: {image: $IMAGE, command: sleep infinity, depends_on: [db, cache]}
  db: {image: $IMAGE, command: sleep infinity, volumes: ['data:/data']}
  cache: {image: $IMAGE, command: sleep infinity}
volumes: {data: }
)";

constexpr auto checked_services = R"(
x-server: &server
  image: $IMAGE
  command: [perl, -MIO::Socket::INET, -e, '$$s = IO::Socket::INET->new(LocalPort => 8000, Listen => 5); 1 while $$s->accept']
  healthcheck: {test: [CMD, bash, -c, ': </dev/tcp/127.0.0.1/8000'], interval: 1s}
services:
  app:
    image: $IMAGE
    command: sleep infinity
    depends_on: {db: {condition: service_healthy}, cache: {condition: service_healthy}}
  db: {<<: *server, volumes: ['data:/data']}
  cache: *server
volumes: {data: }
)";

Words with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Trial start_and_end(Harness& harness, const std::string& key, const Words& start, const Words& end) {
  return {[&harness, key, start, end] {
    harness.time(key, [&] { run(start); });
    run(end);
  }};
}

}  // namespace

void measure_compose(Harness& harness) {
  const auto name = "bench-" + std::to_string(::getpid());
  const auto local_engine = harness.use_local_engine();
  const Words on_local{CLI_PATH}, on_docker{"env", "-u", "SANDBOXCTL_ENGINE", CLI_PATH};
  std::vector<Trial> trials;
  for (const auto& [kind, text] :
       std::map<std::string, std::string>{{"plain", plain_services}, {"checked", checked_services}}) {
    const auto folder = harness.scratch / kind;
    create_directory(folder);
    std::ofstream{folder / "compose.yaml"} << text;
    std::ofstream{folder / ".env"} << "IMAGE=" << harness.image << '\n';
    const Words start{"start", "--name", name,    "--compose",     folder, "--service",
                      "app",   "--pull", "never", "--show-secret", ".env"};
    const Words compose{std::string{TOOLS_DIR} + "/compose/bin/docker-compose",
                        "--progress=quiet",
                        "-p",
                        name,
                        "--project-directory",
                        folder};
    trials.insert(
        trials.end(),
        {start_and_end(harness, kind + " Docker", with(on_docker, start), with(on_docker, {"stop", name})),
         start_and_end(harness, kind + " local", with(on_local, start), with(on_local, {"stop", name})),
         start_and_end(harness, kind, with(compose, {"up", "--wait"}), with(compose, {"down", "-vt0"}))});
  }
  harness.interleave(std::move(trials));

  auto& report = harness.report;
  report.heading("`sandboxctl start --compose`", "`docker compose up --wait`");
  report.row("Three services on Docker", harness["plain Docker"], harness["plain"], 0.8);
  report.row("The same on the local engine", harness["plain local"], harness["plain"], 0.15);
  report.row("With health checks, on Docker", harness["checked Docker"], harness["checked"], 0.8);
  report.row("The same on the local engine", harness["checked local"], harness["checked"], 0.15);
}

}  // namespace bench
