#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "base/deadline.h"

namespace sandboxctl::gateway {

/// One of the first three is set.
struct SecretSource {
  /// The first of these that is set.
  std::vector<std::string> variables{};
  std::filesystem::path file{};
  std::vector<std::string> command{};
  /// Where the command runs.
  std::filesystem::path folder{};
  /// After this a file or a command is read again.
  std::chrono::milliseconds lifetime = std::chrono::minutes{5};
};

/// Read on first use, and never written anywhere. Safe to use from several threads.
class Secret {
 public:
  explicit Secret(SecretSource from) : source(std::move(from)) {}

  /// Throws not_found, with no part of the value or of a command's output.
  std::string value();
  /// For when a server has refused it. An agent cannot have a command run more than once a second.
  void expire();
  /// The latest values, since a server can still echo an old one.
  std::vector<std::string> known_values();
  /// Such as `$GITHUB_TOKEN`.
  [[nodiscard]] std::string describe() const;

  const SecretSource source;

 private:
  [[nodiscard]] std::string read() const;

  /// Reading may take long, and holds only the first.
  std::mutex reading_, knowing_;
  std::deque<std::string> values_;
  Clock::time_point read_at_{}, expires_at_ = Clock::time_point::min();
};

}  // namespace sandboxctl::gateway
