#pragma once

#include <mutex>

#include "base/random.h"
#include "serve/build_steps.h"
#include "serve/call.h"
#include "serve/sandboxes.h"

namespace sandboxctl::serve {

/// A build is requested, gets its files, and is then started. Its thread writes its log.
struct Build {
  void begin_step(const std::string& name);
  void log(std::string_view text);
  /// Gives E2B's TemplateBuildInfo, with the log from the entry at `offset`.
  [[nodiscard]] Json describe(std::size_t offset);

  TemplateRecord draft;
  std::string status = "waiting", failure{};

 private:
  std::mutex mutex_;
  std::string step_;
  std::vector<Json> entries_;
  std::size_t logged_bytes_ = 0;
};

/// This runs the builds of templates, and keeps the files that they copy. Each call throws permission_denied
/// unless the operator allows builds.
class Builds {
 public:
  Builds(std::shared_ptr<const Settings> settings, Templates& templates, Sandboxes& sandboxes)
      : settings_(std::move(settings)), templates_(templates), sandboxes_(sandboxes) {}

  void request(TemplateRecord draft);
  /// Throws not_found.
  [[nodiscard]] std::shared_ptr<Build> find(const Key& key, const std::string& build_id) const;
  void start(const Key& key, const std::shared_ptr<Build>& build, BuildPlan plan);

  /// Gives the place of an upload, whether or not it has arrived.
  [[nodiscard]] fs::path archive(const Key& key, const std::string& hash) const;
  /// Gives the path and the query of a URL that takes the upload with no key.
  std::string upload_target(const Key& key, const std::string& hash);
  /// The call's two arguments are the key's name and the hash.
  Task<> receive(Call& call);

 private:
  void require_allowed() const;
  [[nodiscard]] std::string signature(const std::string& key, const std::string& hash,
                                      std::int64_t expiry) const;
  Task<> run(const Key& key, std::shared_ptr<Build> build, BuildPlan plan);

  std::shared_ptr<const Settings> settings_;
  Templates& templates_;
  Sandboxes& sandboxes_;
  const std::string signing_secret_ = random_hex(32);
  /// Each key's builds are in the order of their requests.
  std::map<std::string, std::vector<std::shared_ptr<Build>>> builds_;
  std::map<std::string, std::uint64_t> arriving_bytes_;
  std::map<std::string, async::Semaphore> turns_;
  async::TaskGroup tasks_;
};

}  // namespace sandboxctl::serve
