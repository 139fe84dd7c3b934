// Requests and downloads through the gateway, against the same curl straight to the same nginx.

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;
namespace fs = std::filesystem;

constexpr auto nginx_settings = R"(
pid nginx.pid;
error_log error.log;
master_process off;
events {}
http {
  access_log off;
  client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
  server {
    listen 127.0.0.1:29443 ssl;
    ssl_protocols TLSv1.3;
    ssl_certificate tls.pem;
    ssl_certificate_key tls.key;
    root .;
  }
})";
constexpr auto direct_url = "https://localhost:29443";

class Nginx {
 public:
  explicit Nginx(const fs::path& folder)
      : program_{NGINX_PATH, "-p", folder, "-c", "nginx.conf", "-e", "error.log"} {
    run({"sh", "-c",
         R"(cd "$0" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
           -addext subjectAltName=DNS:localhost -keyout tls.key -out tls.pem 2>error.log &&
           head -c 1G /dev/urandom >large && head -c 1K large >small && sync)",
         folder});
    std::ofstream{folder / "nginx.conf"} << nginx_settings;
    run(program_);
  }
  Nginx(const Nginx&) = delete;
  Nginx& operator=(const Nginx&) = delete;
  ~Nginx() try {
    program_.insert(program_.end(), {"-s", "stop"});
    run(program_);
  } catch (const std::exception&) {
    return;
  }

 private:
  Words program_;
};

std::string status_of_gateway(const Sandbox& box) {
  const auto instance = fs::path{box.info().endpoint}.parent_path().parent_path().filename().string();
  const auto pid = run({"pgrep", "-f", "sandboxctl gateway " + instance}).output;
  return run({"cat", "/proc/" + pid + "/status"}).output;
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
  const Nginx nginx{folder};
  const std::string policy = folder / "policy.yaml";
  std::ofstream{folder / "token"} << "a-token-of-a-usual-length-0123456789abcd";
  std::ofstream{policy} << "services: {site: {url: '" << direct_url
                        << "', ca_file: tls.pem, secret: {file: token}}}";
  auto box = Manager{{.program = CLI_PATH}}.start(
      harness.complete({.policy = load_policy(policy), .packages = {"curl"}}));

  const auto fetch = [&](const std::string& key, bool is_direct, const std::string& path,
                         std::uint64_t size) {
    const std::string figures = "%{time_total} %{size_download} %{num_connects}\n";
    const auto url = (is_direct ? direct_url : "https://site.local") + path;
    Words curl{"curl", "-fsS", "--http1.1", "-o", "/dev/null", "-w", figures, url};
    if (is_direct) curl.insert(curl.end(), {"--noproxy", "*", "--cacert", folder / "tls.pem"});
    add_times(harness, key, is_direct ? run(curl).output : box.exec(curl).out, size);
  };
  harness.interleave({{[&] { fetch("request", false, "/small?[1-200]", KiB); }},
                      {[&] { fetch("direct request", true, "/small?[1-200]", KiB); }},
                      {[&] { fetch("download", false, "/large", GiB); }, 3},
                      {[&] { fetch("direct download", true, "/large", GiB); }, 3},
                      {[&] { harness.time_start("start", {"--policy", policy}); }},
                      {[&] { harness.time_plain_start("plain start", "bridge"); }}});

  auto& report = harness.report;
  report.heading("Under a policy", "Direct");
  report.row("A kept-alive HTTPS request for 1 KiB", harness["request"], harness["direct request"]);
  const auto added = harness["request"].median - harness["direct request"].median;
  report.count_row("What that adds, in microseconds", static_cast<std::int64_t>(added * 1000), 1000);
  report.row("Downloading 1 GiB over HTTPS", harness["download"], harness["direct download"], 2);
  report.memory_row("The gateway's peak resident memory", status_field(status_of_gateway(box), "VmHWM") * KiB,
                    64 * MiB);
  report.row("Start to first result, against plain Docker", harness["start"], harness["plain start"], 1);
}

}  // namespace bench
