// These routes serve the page's own files, which hold no secret.
#include "serve/server.h"

namespace sandboxctl {
namespace embedded {
std::string_view page_html();
std::string_view page_css();
std::string_view page_js();
std::string_view terminal_css();
std::string_view terminal_js();
}  // namespace embedded

namespace serve {
namespace {

// The terminal's library writes style elements of its own.
constexpr auto page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; base-uri "
    "'none'; "
    "form-action 'none'; frame-ancestors 'none'";

template <std::string_view (*Content)()>
Task<Reply> serve_file(Server& /*server*/, Call& call) {
  const auto& path = call.target.path;
  const std::string type = path.ends_with(".js") ? "text/javascript" : "text/css";
  Reply reply{200, std::string{Content()}, (path == "/" ? "text/html" : type) + "; charset=utf-8"};
  reply.headers.set("content-security-policy", page_policy);
  reply.headers.set("cross-origin-opener-policy", "same-origin");
  co_return reply;
}

}  // namespace

std::vector<Route> page_routes() {
  constexpr auto anyone = Audience::anyone;
  return {{"GET", "/", anyone, serve_file<embedded::page_html>},
          {"GET", "/page.css", anyone, serve_file<embedded::page_css>},
          {"GET", "/page.js", anyone, serve_file<embedded::page_js>},
          {"GET", "/terminal.css", anyone, serve_file<embedded::terminal_css>},
          {"GET", "/terminal.js", anyone, serve_file<embedded::terminal_js>}};
}

}  // namespace serve
}  // namespace sandboxctl
