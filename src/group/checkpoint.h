#pragma once

#include <list>

#include "group/group.h"
#include "lifecycle/checkpoint/restorer.h"

namespace sandboxctl::group {

/// This holds the files and the shells' state of all services of a group, at one instant. Any number of
/// groups can start from it at once. The group must outlive it, but need not run.
class Checkpoint {
 public:
  explicit Checkpoint(Group& group);

  [[nodiscard]] const lifecycle::Restorer& of_service(std::size_t index) const {
    return *std::next(restorers_.begin(), static_cast<std::ptrdiff_t>(index));
  }

 private:
  std::list<lifecycle::Restorer> restorers_;
};

}  // namespace sandboxctl::group
