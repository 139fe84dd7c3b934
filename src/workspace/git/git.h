#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/subprocess.h"

namespace sandboxctl::workspace {

using GitArguments = std::vector<std::string>;
using ObjectIds = std::set<std::string>;
/// Maps the full names of refs to object ids.
using RefValues = std::map<std::string, std::string>;

bool is_object_id(std::string_view text);
/// Splits `text`, and leaves out empty parts.
std::vector<std::string> records_in(std::string_view text, char separator = '\n');
/// Gives one line for each id, with `prefix` before it.
std::string id_lines(const ObjectIds& ids, std::string_view prefix = {});
ObjectIds ids_of(const RefValues& refs);

/// Describes one side of a change. A path that is absent has the mode 000000.
struct TreeItem {
  std::string mode, id;

  [[nodiscard]] bool is_blob() const { return mode.starts_with("10") || mode.starts_with("12"); }
  /// Gives a record for `git update-index -z --index-info`.
  [[nodiscard]] std::string index_info(const std::string& path) const;
};

struct TreeChange {
  std::string path;
  TreeItem before, after;
  bool is_unmerged = false;
};

struct GitObject {
  std::string id, type, content;
};

/// Runs the host's git in one repository.
class Git {
 public:
  Git() = default;
  Git(const Git&) = default;
  Git& operator=(const Git&) = default;
  virtual ~Git() = default;

  [[nodiscard]] virtual SubprocessEnd attempt(const GitArguments& arguments, Subprocess input) const = 0;
  /// Gives stdout, and throws if git fails.
  std::string run(const GitArguments& arguments, std::string_view input = {}) const;
  /// Acts like run(), and drops the final newline.
  std::string line(const GitArguments& arguments, std::string_view input = {}) const;
  /// Gives an empty text if git fails.
  [[nodiscard]] std::string line_or_empty(const GitArguments& arguments) const;
  [[nodiscard]] bool succeeds(const GitArguments& arguments, std::string_view input = {}) const;
  std::string require_success(const GitArguments& arguments, SubprocessEnd end) const;

  /// Gives the id of a revision, or an empty text.
  [[nodiscard]] std::string resolve(const std::string& revision) const;
  [[nodiscard]] RefValues refs() const;
  /// Gives the type of each of `ids` that exists.
  [[nodiscard]] std::map<std::string, std::string> types_of(const ObjectIds& ids) const;
  [[nodiscard]] ObjectIds existing(const ObjectIds& ids) const;
  /// Leaves out the objects that are missing.
  [[nodiscard]] std::vector<GitObject> read_objects(const ObjectIds& ids) const;
  std::string write_object(const std::string& type, std::string_view content) const;
  [[nodiscard]] std::string empty_tree() const;

  [[nodiscard]] bool is_ancestor(const std::string& older, const std::string& newer) const;
  /// Gives those of `ids` that are a ref's value, or a commit reachable from a ref, a HEAD or a reflog.
  [[nodiscard]] ObjectIds reached_among(const ObjectIds& ids) const;

  [[nodiscard]] std::vector<TreeChange> changes_between(const std::string& from, const std::string& to) const;
  /// Gives the differences between the index and `tree`.
  [[nodiscard]] std::vector<TreeChange> staged_against(const std::string& tree) const;
  /// Gives those of `paths` that a commit changes. `revisions` are lines for `git rev-list --stdin`.
  [[nodiscard]] std::set<std::string> changed_by(const std::string& revisions,
                                                 const std::vector<std::string>& paths) const;
  /// Refuses a tree that repeats its subtrees to make a few objects stand for countless paths.
  void require_bounded_tree(const std::string& revision) const;

 protected:
  /// Gives the words that end the message "git VERB failed ...".
  [[nodiscard]] virtual std::string where() const = 0;
};

/// This is a bare repository that we own. Git reads no config there but the repository's own.
class BareRepository : public Git {
 public:
  explicit BareRepository(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] SubprocessEnd attempt(const GitArguments& arguments, Subprocess input) const override;

 protected:
  [[nodiscard]] std::string where() const override { return "on the agent's work"; }

 private:
  std::filesystem::path folder_;
};

}  // namespace sandboxctl::workspace
