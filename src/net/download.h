#pragma once

#include <filesystem>

#include "net/http_client.h"

namespace sandboxctl::net {

/// Unlike a Request, this goes to any URL, through the user's proxy, and follows redirects. An Authorization
/// header is not passed on to another host.
struct Download {
  std::string url{};
  /// Each entry is `Name: value`.
  std::vector<std::string> headers{};
  /// With a form, the request is a POST.
  std::string form{};
  /// These CAs are trusted in place of libcurl's file of them.
  std::filesystem::path ca_file{};
  /// The server is on this machine, so no proxy is used, and plain HTTP is allowed.
  bool is_local = false;
  /// Takes the body of a successful reply, in place of Response::body.
  Sink sink{};
  std::stop_token stop{};
  /// No private address is dialled, also after a redirect. Through a proxy, only the first host is checked.
  bool is_public_only = false;
};

struct Downloaded : Response {
  bool was_redirected = false;
};

struct DownloadError : TransportError {
  enum class Cause {
    passing,  ///< The same request may work a moment later.
    not_tls,
    lasting,
  };

  DownloadError(const std::string& message, Cause its_cause) : TransportError(message), cause(its_cause) {}

  Cause cause;
};

/// It blocks SIGPIPE in the calling thread. Throws DownloadError, Cancelled, or what the sink threw.
/// Response::body holds at most 4 MiB.
Downloaded download(const Download& request);

}  // namespace sandboxctl::net
