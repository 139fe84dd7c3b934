#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

namespace sandboxctl {

struct BridgeOptions {
  /// A catalog file, which docs/reference/bridge.md describes, or a folder of tasks for the defaults.
  std::filesystem::path catalog{};
  /// Gets a folder for each job, and the audit log.
  std::filesystem::path jobs = "jobs";
  /// Keeps the tokens, the uploads and the queue, so that a bridge with the same folder goes on where this
  /// one ended. With none, they go with this bridge.
  std::filesystem::path folder{};
  /// Each gets a token, and sees only its own jobs.
  std::vector<std::string> callers{"default"};
  /// On 127.0.0.1. Zero takes the one that the folder's last bridge had, or else a free one.
  std::uint16_t port = 0;
};

/// A task that a bridge offers.
struct CatalogTask {
  std::string name{};
  /// `sha256:` and a digest of the names, contents and executable bits of its files.
  std::string digest{};
  std::filesystem::path folder{};
};

/// Checks a catalog and all its tasks, and gives them. Throws UsageError.
std::vector<CatalogTask> read_catalog(const std::filesystem::path& catalog);

/// Serves evaluations over HTTP to those who must not have the engine, on threads of its own.
class Bridge {
 public:
  struct State;

  explicit Bridge(std::unique_ptr<State> state);
  Bridge(Bridge&& other) noexcept;
  Bridge& operator=(Bridge&& other) noexcept;
  ~Bridge();

  /// Empty is the first caller.
  [[nodiscard]] BridgeLink link(const std::string& caller = {}) const;
  /// Gives `spec` with that link, and with the catalog's files protected. It refuses an `rw` mount that holds
  /// a task or the jobs, and warns of any other that shows a task's tests.
  [[nodiscard]] Spec admit(Spec spec, const std::string& caller = {}) const;
  /// What the destructor does. Trials under way are ended, and all containers are gone when it returns.
  void close() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace sandboxctl
