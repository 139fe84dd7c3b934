#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "net/url.h"

namespace sandboxctl::policy {

/// A login is a pair of OAuth tokens in a JSON file of some program on the host. Each refresh replaces both,
/// so all their users must share that one file.
struct Login {
  std::filesystem::path file{};
  /// These five are JSON pointers into the file, and all but the first may be empty. `expires_at` is in
  /// milliseconds since 1970, and without it the access token is a JWT. With no `refresh_token`, the file is
  /// only read.
  std::string access_token{}, refresh_token{}, id_token{}, expires_at{}, refreshed_at{};
  /// Maps the names of headers, which go with the token, to JSON pointers.
  std::map<std::string, std::string> headers{};
  net::Url token_url{};
  std::string client_id{};
  /// The program makes these folders while it refreshes, and keeps their times fresh.
  std::vector<std::filesystem::path> locks{};

  /// Gives the pointers by their keys.
  std::array<std::pair<const char*, std::string*>, 5> places();
};

/// Throws UsageError.
std::string parse_json_pointer(std::string_view text);
std::string encode(Login login);
Login decode_login(std::string_view text);

struct Tokens {
  std::string access{}, refresh{};
  bool has_expired = false;
  std::map<std::string, std::string> headers{};
};

/// Gives nothing if the file is missing or holds no login.
std::optional<Tokens> read_tokens(const Login& login);

/// Posts JSON to the token's URL, and gives the body of a successful reply.
using TokenRequest = std::function<std::string(const std::string& body)>;
/// Refreshes and stores the tokens, unless they turn out not to have expired.
void refresh_tokens(const Login& login, const TokenRequest& post);
/// Does that in a process which outlasts a kill of this one, since the new tokens would otherwise be lost.
/// Gives the reason if it fails.
std::string refresh_in_own_process(const Login& login);

}  // namespace sandboxctl::policy
