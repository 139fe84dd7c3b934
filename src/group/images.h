#pragma once

#include <mutex>

#include "lifecycle/image/source.h"

namespace sandboxctl::group {

/// This cache pulls or builds each image once for any number of groups. It is safe to use from several
/// threads.
class Images {
 public:
  /// For `settings`, see lifecycle::ImageOptions.
  backend::Image obtain(const Manager::Context& context, const project::ImageSource& source,
                        const Spec& settings, const std::stop_token& stop);

 private:
  struct Entry {
    std::mutex busy;
    std::optional<backend::Image> image;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace sandboxctl::group
