#pragma once

#include "gateway/http1.h"
#include "serve/blocking.h"
#include "serve/settings.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::serve {

using wire::Fields;
using wire::Json;

struct Reply {
  /// Zero says that the handler has sent a reply itself.
  int status = 0;
  std::string body{}, type = "application/json";
  net::Headers headers{};
};

inline Reply json_reply(const Json& json, int status = 200) { return {status, wire::dump(json)}; }
inline Reply empty_reply(int status = 204) { return {status, "", ""}; }

/// Gives the cause and the next step in one text, which is all that E2B's errors have room for.
std::string message_of(const Error& error);
/// Gives E2B's form of an error.
Json error_json(const Error& error);
Reply error_reply(const Error& error);

inline Fields fields_of(const Json& json) { return {json, ErrorCode::invalid_argument}; }

/// A call is one request of a client, with the means to reply to it.
class Call {
 public:
  Call(async::Stream& its_stream, bool uses_tls)
      : stream(its_stream), exchange(its_stream), is_tls(uses_tls) {}

  [[nodiscard]] std::string header(std::string_view lower_name) const { return head.headers.get(lower_name); }
  /// These two give an empty value for a parameter that is missing. The second throws UsageError.
  [[nodiscard]] std::string parameter(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t least = 0,
                                                   std::int64_t most = INT64_MAX) const;
  /// Gives the scheme and the host by which the client has reached this server.
  [[nodiscard]] std::string origin() const {
    return (is_tls ? "https://" : "http://") + lower_case(header("host"));
  }

  /// Gives the next piece of the body, or an empty one at its end.
  Task<std::string_view> read_body();
  Task<std::string> read_whole_body(std::size_t maximum);
  /// An empty body counts as an empty object.
  Task<Json> read_json();
  /// Ends when the client has gone. The body must have been read.
  Task<> until_client_leaves();

  Task<> send(Reply reply);
  /// Sends `reply`, and then the body that `source` gives.
  Task<> relay(net::Head reply, gateway::Exchange& source);

  async::Stream& stream;
  gateway::Http1Exchange exchange;
  const bool is_tls;
  net::Head head;
  wire::Target target;
  /// These are the parts of the path that the route's `*` have matched, decoded.
  std::vector<std::string> arguments;
  /// Unlike the path, the pattern holds no secret.
  std::string_view pattern = "a sandbox";
  const Key* key = nullptr;
  bool has_begun_reply = false;
  /// This counts the call among those of its key.
  std::shared_ptr<void> share;

 private:
  bool has_begun_body_ = false;
};

/// Gives the headers that keep a browser from running, framing or guessing at what is not the page.
net::Headers guarding_headers(const std::string& content_type);

}  // namespace sandboxctl::serve
