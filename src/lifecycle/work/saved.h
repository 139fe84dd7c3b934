#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"
#include "lifecycle/work/session.h"

// These functions give what the state folder knows of sandboxes that ended with work. None reads the work
// itself.
namespace sandboxctl::lifecycle {

inline constexpr auto saved_state = "saved", expired_state = "expired";
inline constexpr auto advice_on_saved_work =
    "list it with 'sandboxctl ls', and drop the old with 'sandboxctl gc --saved --older-than 7d'";

/// A stored count is only for display. Work is always counted again before it is removed.
struct WorkCount {
  WorkSummary work{};
  /// This is when the work was first counted, in seconds since 1970.
  std::int64_t since = 0;
};

/// Reads and writes the files that are added to a sandbox's folder once the sandbox has ended.
class SavedNotes {
 public:
  explicit SavedNotes(const state::SandboxFolder& folder) : folder_(folder.path()) {}

  [[nodiscard]] std::optional<WorkCount> count() const;
  void note_count(const WorkSummary& work) const;
  void forget_count() const;

  [[nodiscard]] bool is_renamed() const;
  /// Gives the sandbox's name a permanent suffix, so that a later `stop --force` of its first name cannot
  /// reach it.
  void note_renamed() const;
  [[nodiscard]] std::string name_with_suffix(const std::string& first_name) const;
  [[nodiscard]] std::string name(const std::string& first_name) const;

 private:
  std::filesystem::path folder_;
};

/// Says whether the folder's work must be counted before a removal. That is also so if its record cannot be
/// read.
bool may_hold_work(const state::SandboxFolder& folder);
bool has_dead_owner(const state::SandboxFolder& folder);
bool has_live_owner(const state::SandboxFolder& folder);

/// Gives a container in the state `saved`, which takes the place of one that has gone. There is one for each
/// folder of this engine and machine that may hold work, whether or not its container has gone.
std::optional<backend::Container> saved_container(const Manager::Context& context,
                                                  const std::string& instance);
std::vector<backend::Container> saved_containers(const Manager::Context& context);

/// Adds the folders, and the state and size of saved work.
void describe_work(const state::SandboxFolder& folder, const backend::Container& container,
                   SandboxSummary& summary);
/// Gives a warning if all saved work together is over 10 GiB, and otherwise an empty string.
std::string explain_excess_of_saved_work(const state::StateFolder& state);

}  // namespace sandboxctl::lifecycle
