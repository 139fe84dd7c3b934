#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <set>

#include "policy/permit.h"

namespace sandboxctl::policy {

/// Applies the rules of the source-control profiles. It is safe to use from several threads.
class Forges {
 public:
  /// `providers` must outlive this object.
  explicit Forges(const std::vector<Provider>& providers) : providers_(providers) {}

  /// Gives nothing for a request to an unrelated host, and throws to deny a request to a provider's host.
  std::optional<Permit> route(const Request& request);
  /// Says whether a provider has pointed to this host.
  [[nodiscard]] bool has_link_to(const std::string& host) const;

 private:
  std::optional<Permit> follow_link(const Request& request);
  /// Lets the agent fetch exactly this URL, to which a provider has pointed.
  void note_link(const std::string& url);
  std::string amend_lfs_batch(const Request& request, std::string_view reply);

  const std::vector<Provider>& providers_;
  mutable std::mutex mutex_;
  /// Only the links' hashes are kept, since a signed URL can take kilobytes.
  std::set<std::string> links_;
  std::deque<std::string> links_by_age_;
  std::set<std::string> linked_hosts_;
};

}  // namespace sandboxctl::policy
