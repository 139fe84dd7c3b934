#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "policy/login.h"

namespace sandboxctl::policy {

/// Exactly one of `variables`, `file`, `command` and `login` is set.
struct SecretSource {
  /// The secret is the value of the first of these variables that is set.
  std::vector<std::string> variables{};
  std::filesystem::path file{};
  std::vector<std::string> command{};
  /// The command runs in this folder.
  std::filesystem::path folder{};
  /// After this time, the file is read or the command is run again.
  std::chrono::milliseconds lifetime = std::chrono::minutes{5};
  /// A login's file is read at each use, since other programs refresh it too.
  std::optional<Login> login{};
};

/// A secret is read on first use, and is never written anywhere. It is safe to use from several threads.
class Secret {
 public:
  explicit Secret(SecretSource from) : source(std::move(from)) {}

  /// Throws not_found, with a message that holds no part of the value or of a command's output.
  std::string value();
  /// Gives the value only if that needs no waiting.
  std::optional<std::string> cached_value();
  /// Call this when a server has refused the secret, so that it is read again. That happens at most once a
  /// second, so an agent cannot make the command run more often.
  void expire();
  /// Gives the most recent values, since a server can still echo an old one.
  std::vector<std::string> known_values();
  /// Names the source, as in `$GITHUB_TOKEN`.
  [[nodiscard]] std::string describe() const;

  const SecretSource source;

 private:
  [[nodiscard]] std::string read();
  [[nodiscard]] std::string read_login(const Login& login);

  /// A read may take long, so it holds only `reading_`. `values_mutex_` guards the values and their times.
  std::mutex reading_, values_mutex_;
  std::deque<std::string> values_;
  Clock::time_point read_at_{}, expires_at_ = Clock::time_point::min();
  /// A refresh that has failed is not tried again at once.
  Clock::time_point next_refresh_ = Clock::time_point::min();
  std::string refresh_failure_;
};

}  // namespace sandboxctl::policy
