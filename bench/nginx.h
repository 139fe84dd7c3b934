#pragma once

#include <filesystem>

#include "programs.h"

namespace bench {

/// Serves `folder` at `url`, with the certificate tls.pem that it makes there.
class Nginx {
 public:
  /// `locations` goes into its `server` block.
  Nginx(const std::filesystem::path& folder, const std::string& locations, int port = 29443);
  Nginx(const Nginx&) = delete;
  Nginx& operator=(const Nginx&) = delete;
  ~Nginx();

  const std::string url;

 private:
  Words program_;
};

}  // namespace bench
