#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "run/spawn.h"

namespace sandboxctl::server {

/// Manages the folder through which the server and one shell communicate.
///
/// The folder is in /dev, the one tmpfs that every engine provides, so a full disk cannot break a session,
/// and no command or variable reaches the image's layer. Root owns the folder and all in it, so the agent can
/// write to some files but can never put a link in their place.
class SessionFiles {
 public:
  explicit SessionFiles(gid_t agent_group);
  SessionFiles(const SessionFiles&) = delete;
  SessionFiles& operator=(const SessionFiles&) = delete;
  ~SessionFiles();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string path(std::string_view name) const { return folder_ + "/" + std::string{name}; }
  [[nodiscard]] int reports() const { return reports_.get(); }

  /// Replaces a file that the agent can only read.
  void write(std::string_view name, std::string_view content) const;
  /// Writes the file `command`. A script of several lines also gets the files `group` and `trial`, which
  /// __sbx_choose in shell_driver.bash uses.
  void write_script(const std::string& script);
  void remove_script();
  /// Each command gets FIFOs `in`, `out` and `err` that no job of an earlier command holds.
  [[nodiscard]] Stdio take_streams(bool with_input);
  /// Notes that the last `out` and `err` have no writers left. Reopening them is cheaper than making new
  /// FIFOs.
  void free_streams() { streams_are_free_ = true; }
  /// Opens `out` and `err` ahead of time for the next take_streams().
  void ready_streams();

  /// State is saved to two files in turn, so that a shell that dies while saving leaves the older one.
  [[nodiscard]] int spare_slot() const { return good_slot_ == 0 ? 1 : 0; }
  [[nodiscard]] std::optional<std::string> saved_state() const;
  [[nodiscard]] std::string read_state() const;
  void write_state(std::string_view state);
  /// Takes the spare slot as the saved state, unless it is over the limit.
  void accept_state();
  void note_failed_save() { is_stale_ = true; }
  /// Tells whether the latest save failed or was too large.
  [[nodiscard]] bool has_stale_state() const { return is_stale_; }
  void discard_state() { good_slot_.reset(); }
  /// Frees the space of a save that failed or was too large.
  void clear_spare_slot() const;

 private:
  [[nodiscard]] std::string slot_path(int slot) const { return path("state" + std::to_string(slot)); }
  [[nodiscard]] UniqueFd make_fifo(std::string_view name, int flags, mode_t mode) const;
  void remove(std::string_view name) const;
  void share(const UniqueFd& file, mode_t mode) const;

  gid_t agent_group_;
  std::string folder_;
  UniqueFd reports_, script_;
  Stdio next_;
  bool has_group_ = false, streams_are_free_ = false, is_stale_ = false;
  std::optional<int> good_slot_;
};

}  // namespace sandboxctl::server
