#include "nginx.h"

#include <fstream>

namespace bench {
namespace {

constexpr auto nginx_settings = R"(
pid nginx.pid;
error_log error.log;
master_process off;
events { worker_connections 4096; }
http {
  access_log off;
  client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
  server {
    ssl_protocols TLSv1.3;
    ssl_certificate tls.pem;
    ssl_certificate_key tls.key;
    root .;
)";

}  // namespace

Nginx::Nginx(const std::filesystem::path& folder, const std::string& locations, int port)
    : url("https://localhost:" + std::to_string(port)),
      program_{"prlimit", "--nofile=4200:", NGINX_PATH, "-p", folder, "-c", "nginx.conf", "-e", "error.log"} {
  run({"sh", "-c",
       R"(cd "$0" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
         -addext subjectAltName=DNS:localhost -keyout tls.key -out tls.pem 2>error.log)",
       folder});
  std::ofstream{folder / "nginx.conf"} << nginx_settings << "listen 127.0.0.1:" << port << " ssl http2;"
                                       << locations << "}}";
  run(program_);
}

Nginx::~Nginx() try {
  program_.insert(program_.end(), {"-s", "stop"});
  run(program_);
} catch (const std::exception&) {
  return;
}

}  // namespace bench
