#pragma once

#include <set>

#include "document/variables.h"
#include "project/node.h"
#include "project/service.h"
#include "workspace/hidden_files.h"

namespace sandboxctl::project {

inline constexpr auto how_to_list_variable =
    "list it with --env, or under 'env' in the catalog; for a model's key, use a policy with 'inference'";

/// A project is the folder whose files describe an environment. An agent may have edited them, so they reach
/// only that folder, and what the user's own flags grant. It also collects their faults, to tell all at once.
class Project {
 public:
  struct Key {
    std::string name;
    std::function<void(const Node&)> read;
  };

  /// `its_root` must be canonical, and `its_flags` resolved. A task has no flags, and hides no file.
  Project(fs::path its_root, Spec its_flags, bool is_a_task = false);

  /// Gives a path with its links resolved. Throws if it is outside the project or hidden.
  fs::path resolve(const fs::path& base, const std::string& path);
  fs::path resolve(const Node& path) { return resolve(path.origin->base, path.scalar()); }
  /// These two also throw if the file is missing. A file that was read is in `sources`.
  fs::path resolve_existing(const fs::path& base, const std::string& path);
  std::string read(const fs::path& base, const std::string& path);
  /// Tells whether a canonical path is outside the project, or is one that a mount would hide.
  bool hides(const fs::path& path);
  /// Gives the user's innermost mount that holds a canonical path, if there is one.
  [[nodiscard]] const Mount* mount_holding(const fs::path& path) const;

  /// Reads the `.env` of a folder. If that is hidden, it is an error to use a variable that it sets.
  void read_dotenv(const fs::path& folder);
  std::optional<std::string> look_up(const std::string& name, document::IfUnset if_unset);
  [[nodiscard]] std::string how_to_set_variable() const;

  [[nodiscard]] bool skips(const std::string& key) const {
    return std::ranges::count(flags.skipped_keys, key) > 0;
  }
  [[nodiscard]] bool trusts(const std::string& key) const {
    return std::ranges::count(flags.trusted_keys, key) > 0;
  }
  /// Gives the hint for something that cannot be done. `flag` would allow it, if there is such a flag.
  [[nodiscard]] std::string way_out(const std::string& key, const std::string& flag = {}) const;

  /// Runs `work`, and notes any error as a fault at the node.
  void attempt(const Node& node, const std::function<void()>& work);
  void note_fault(const Node& node, const std::string& message, const std::string& hint,
                  ErrorCode code = ErrorCode::invalid_argument);
  void refuse_key(const Node& node, const std::string& why, const std::string& flag = {});
  /// Reads each key of a map, and refuses any that is neither in `keys` nor among the words of
  /// `without_effect`.
  void read_keys(const Node& map, const std::vector<Key>& keys, std::string_view without_effect = {});
  /// Counts what the files expand to, and throws past the limit.
  void count(std::size_t bytes);
  /// Throws all the faults so far as one error.
  void require_no_faults() const;

  const fs::path root;
  const Spec flags;
  const bool is_task;
  /// The user has named these files, so they may lie outside. A link among them may not lead elsewhere.
  std::vector<fs::path> named_files;
  std::vector<fs::path> sources;
  std::set<std::string> warnings;

 private:
  struct Fault {
    std::string message, hint;
    ErrorCode code;
  };

  void add_fault(Fault fault);

  std::map<fs::path, workspace::HiddenFiles> hidden_files_;
  Environment variables_, hidden_variables_;
  std::vector<Fault> faults_;
  std::size_t expanded_bytes_ = 0;
};

/// Gives the repository that holds a folder, or else the folder. A repository that holds the user's home does
/// not count.
fs::path root_around(const fs::path& folder);

}  // namespace sandboxctl::project
