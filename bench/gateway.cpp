// Requests and downloads through the gateway, against the same curl straight to the same nginx.

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "harness.h"
#include "nginx.h"

namespace bench {
namespace {

using namespace sandboxctl;
namespace fs = std::filesystem;

// This does only the gateway's decrypting and encrypting, with its cipher and its size of reads.
constexpr auto plain_proxy = R"(
ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
location / {
  proxy_pass https://127.0.0.1:29443;
  proxy_ssl_protocols TLSv1.3;
  proxy_ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
  proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;
})";

// This opens 2,000 connections, and ends once each has data.
constexpr auto open_connections = R"(
import asyncio, resource, ssl
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
async def main():
    streams, context = [], ssl.create_default_context()
    for _ in range(2000):
        reader, writer = await asyncio.open_connection("site.local", 443, ssl=context)
        writer.write(b"GET /slow HTTP/1.1\r\nHost: site.local\r\n\r\n")
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        streams.append((reader, writer))
    for reader, _ in streams:
        await reader.readexactly(1024)
asyncio.run(main())
)";

std::uint64_t peak_of_gateway(const Sandbox& box) {
  const auto instance = fs::path{box.info().endpoint}.parent_path().parent_path().filename().string();
  const auto pid = run({"pgrep", "-f", "sandboxctl gateway " + instance}).output;
  return status_field(run({"cat", "/proc/" + pid + "/status"}).output, "VmHWM") * KiB;
}

// One curl takes at most 300 at once. No stream ends by itself, and each has a file once it has data.
void hold_http2_streams(Sandbox& box) {
  constexpr auto script = R"sh(cd "$(mktemp -d)"
    for client in $(seq 20); do
      curl -fsS --http2 --no-buffer --parallel --parallel-max 100 -o "$client-#1" 'https://site.local/slow?[1-100]' &
    done
    until (($(find . -type f -size +0 | wc -l) == 2000)); do sleep 0.2; done
    kill $(jobs -p); wait)sh";
  const auto held = box.shell(script, {.timeout = std::chrono::seconds{90}});
  require(held.ok(), "the streams failed: " + held.err);
}

// curl times each request itself. The first of a run opens the connection, and counts only when it is alone.
void add_times(Harness& harness, const std::string& key, const std::string& output, std::uint64_t size) {
  std::istringstream lines{output};
  double seconds = 0;
  std::uint64_t received = 0;
  for (int connections = 0; lines >> seconds >> received >> connections;) {
    require(received == size, "data was lost");
    if (connections == 0 || size == GiB) harness.add_sample(key, seconds * 1000);
  }
}

}  // namespace

void measure_gateway(Harness& harness) {
  const auto folder = harness.scratch / "site";
  fs::create_directory(folder);
  run({"env", "-C", folder, "sh", "-c",
       "head -c 1G /dev/urandom >large && head -c 1K large >small && ln large slow && sync"});
  const Nginx nginx{folder, "location /slow { limit_rate 1k; }"};
  const auto proxy_folder = harness.scratch / "proxy";
  fs::create_directory(proxy_folder);
  const Nginx proxy{proxy_folder, plain_proxy, 29444};
  const std::string policy = folder / "policy.yaml";
  std::ofstream{folder / "token"} << "a-token-of-a-usual-length-0123456789abcd";
  std::ofstream{policy} << "services: {site: {url: '" << nginx.url
                        << "', ca_file: tls.pem, secret: {file: token}}}";
  auto box = Manager{{.program = CLI_PATH}}.start(
      harness.complete({.policy = load_policy(policy), .packages = {"curl"}}));

  // With no server, it goes from the sandbox through the gateway.
  const auto fetch = [&](const std::string& key, const Nginx* server, const std::string& path,
                         std::uint64_t size) {
    const std::string figures = "%{time_total} %{size_download} %{num_connects}\n";
    const auto url = (server != nullptr ? server->url : "https://site.local") + path;
    Words curl{"curl", "-fsS", "--http1.1", "-o", "/dev/null", "-w", figures, url};
    if (server != nullptr)
      curl.insert(curl.end(),
                  {"--noproxy", "*", "--cacert", (server == &proxy ? proxy_folder : folder) / "tls.pem"});
    add_times(harness, key, server != nullptr ? run(curl).output : box.exec(curl).out, size);
  };
  harness.interleave({{[&] { fetch("request", nullptr, "/small?[1-200]", KiB); }},
                      {[&] { fetch("direct request", &nginx, "/small?[1-200]", KiB); }},
                      {[&] { fetch("download", nullptr, "/large", GiB); }, 3},
                      {[&] { fetch("direct download", &nginx, "/large", GiB); }, 3},
                      {[&] { fetch("proxied download", &proxy, "/large", GiB); }, 3},
                      {[&] { harness.time_start("start", {"--policy", policy}); }},
                      {[&] { harness.time_plain_start("plain start", "bridge"); }}});

  auto& report = harness.report;
  report.heading("Under a policy", "Direct");
  report.row("A kept-alive HTTPS request for 1 KiB", harness["request"], harness["direct request"], 4);
  const auto added = harness["request"].median - harness["direct request"].median;
  report.count_row("What that adds, in microseconds", static_cast<std::int64_t>(added * 1000), 1000);
  report.row("Downloading 1 GiB over HTTPS", harness["download"], harness["direct download"], 1.5);
  report.row("The same through nginx as a plain proxy, with no sandbox", harness["proxied download"],
             harness["direct download"]);
  hold_http2_streams(box);
  report.memory_row("The gateway's peak resident memory, with 2,000 open HTTP/2 streams",
                    peak_of_gateway(box), 64 * MiB);
  const auto connections = box.exec({"python3", "-c", open_connections});
  require(connections.ok(), "the connections failed: " + connections.err);
  report.plain_row("The same with a TLS connection for each stream",
                   static_cast<double>(peak_of_gateway(box)) / MiB, " MiB");
  report.row("Start to first result, against plain Docker", harness["start"], harness["plain start"], 1);
}

}  // namespace bench
