#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/deadline.h"

namespace sandboxctl::client {

/// Finds Ctrl-P Ctrl-Q in what the user types. Shells use Ctrl-P too, so one that stands alone is held back
/// for only a moment.
class DetachKeys {
 public:
  /// Gives the keys to pass on.
  std::string filter(std::string_view keys) {
    std::string passed;
    for (const char key : keys) {
      were_typed_ |= held_ && key == second_key;
      if (were_typed_) break;
      if (held_) passed += first_key;
      held_.reset();
      if (key == first_key) {
        held_.emplace(std::chrono::seconds{1});
      } else {
        passed += key;
      }
    }
    return passed;
  }

  [[nodiscard]] bool were_typed() const { return were_typed_; }
  [[nodiscard]] int poll_timeout() const {
    return held_ && !were_typed_ ? held_->poll_timeout() : std::numeric_limits<int>::max();
  }

  /// Gives a key that has been held back for long enough, or nothing.
  std::string take_overdue() {
    if (were_typed_ || !held_ || !held_->passed()) return {};
    held_.reset();
    return {first_key};
  }

 private:
  static constexpr char first_key = '\x10', second_key = '\x11';

  std::optional<Deadline> held_;
  bool were_typed_ = false;
};

}  // namespace sandboxctl::client
