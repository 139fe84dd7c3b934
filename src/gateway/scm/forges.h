#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <set>

#include "gateway/passage.h"

namespace sandboxctl::gateway {

/// The rules of the source-control profiles. Safe to use from several threads.
class Forges {
 public:
  /// They must outlive this.
  explicit Forges(const std::vector<Provider>& providers) : providers_(providers) {}

  /// Gives nothing for a request to some other host, and throws to deny one to theirs.
  std::optional<Passage> route(const Request& request);

 private:
  std::optional<Passage> follow_link(const Request& request);
  /// Lets the agent fetch exactly this URL, to which a provider has pointed.
  void note_link(const std::string& url);
  std::string amend_lfs_batch(const Request& request, std::string_view reply);

  const std::vector<Provider>& providers_;
  std::mutex mutex_;
  /// Their hashes, since a signed URL can take kilobytes.
  std::set<std::string> links_;
  std::deque<std::string> links_by_age_;
};

}  // namespace sandboxctl::gateway
