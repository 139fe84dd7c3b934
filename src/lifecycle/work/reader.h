#pragma once

#include <memory>
#include <string>

#include "lifecycle/context.h"
#include "lifecycle/work/storage.h"

namespace sandboxctl::lifecycle {

/// A sandbox has at most one reader, so a new reader uses this name to find one that a killed caller left.
std::string reader_name(const std::string& instance);

/// A reader is a container with a sandbox's mounts and our server alone. It has no network, runs nothing of
/// the image's or the agent's, and ends with this object or this process. The caller holds the lock of the
/// sandbox's folder.
class Reader {
 public:
  /// This reader has every tracked mount of a sandbox that does not run.
  static std::unique_ptr<Reader> of_mounts(const Manager::Context& context, const std::string& instance,
                                           const StoredWork& stored);
  /// This reader has only the upper layers, read-only, since an overlay that is in use must not be mounted
  /// again.
  static std::unique_ptr<Reader> of_layers(const Manager::Context& context, const std::string& instance,
                                           const state::Record& record);

  Reader(const Manager::Context& context, std::string name, state::Record record);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  [[nodiscard]] client::Client& client() const { return *client_; }

 private:
  void start(workspace::Attachments mounts, const backend::EndedFiles& files);
  void launch(workspace::Attachments mounts, const backend::EndedFiles& files);
  bool make_control_dir();

  const Manager::Context& context_;
  /// This is the sandbox's record, with the reader's own token and route.
  state::Record record_;
  /// The reader has an instance of its own, by which a sweep finds one that never started.
  std::string instance_;
  state::SandboxFolder folder_;
  state::OwnerLock owner_lock_;
  backend::Container container_;
  std::shared_ptr<client::Client> client_;
  std::unique_ptr<client::Lease> lease_;
};

}  // namespace sandboxctl::lifecycle
