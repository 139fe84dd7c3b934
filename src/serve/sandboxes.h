#pragma once

#include "serve/guest.h"
#include "serve/limits.h"
#include "serve/templates.h"

namespace sandboxctl::serve {

/// This is a sandbox that a client has created.
struct Served {
  SandboxRecord record;
  std::shared_ptr<Guest> guest;
  bool is_gone = false;
  /// Whatever changes the sandbox's state takes a turn.
  async::Semaphore turns{};
  async::Signal deadline_moved{};
  std::vector<Json> samples{};
  /// These are the time of the last sample, and the processor time that was used by then.
  std::int64_t sampled_at = 0, sampled_microseconds = 0;
};

using ServedPointer = std::shared_ptr<Served>;

/// This keeps the clients' sandboxes, and ends or pauses each at its time. A call for a sandbox that has gone
/// meanwhile throws sandbox_not_found.
class Sandboxes {
 public:
  Sandboxes(std::shared_ptr<const Settings> settings, Templates& templates)
      : settings_(std::move(settings)), templates_(templates) {}

  /// Takes up the sandboxes of the folder's last server. This blocks.
  void recover();

  /// Gives null if there is none.
  [[nodiscard]] ServedPointer with_id(const std::string& id) const;
  [[nodiscard]] ServedPointer with_name(const std::string& name) const;
  /// Throws sandbox_not_found, also for another key's sandbox.
  [[nodiscard]] ServedPointer get(const Key& key, const std::string& id) const;
  [[nodiscard]] std::vector<ServedPointer> all() const;

  /// The record needs no id, name, token or time.
  Task<ServedPointer> create(const Key& key, SandboxRecord record);
  Task<std::vector<ServedPointer>> fork(const Key& key, ServedPointer box, std::size_t count,
                                        std::int64_t seconds);
  /// Any unapplied work is saved, unless it is to be dropped.
  Task<> kill(ServedPointer box, bool drops_work = false);
  /// Gives false if it was paused already.
  Task<bool> pause(ServedPointer box, bool ends_processes);
  /// Gives false if it ran already. It then has at least `seconds` left.
  Task<bool> resume(ServedPointer box, std::int64_t seconds, bool ends_processes = false);
  Task<> set_timeout(ServedPointer box, std::int64_t seconds);
  /// Saves a record that the caller has changed.
  void update(Served& box) const;
  /// Asks the engine what has become of the sandbox, and brings the record in step.
  Task<> reconcile(ServedPointer box);

  /// Gives the box's turn, and its handle for blocking calls.
  struct Turn {
    std::shared_ptr<void> held;
    std::shared_ptr<Sandbox> sandbox;
  };
  static Task<Turn> take_turn(ServedPointer box);

  void collect_garbage();

 private:
  [[nodiscard]] std::shared_ptr<void> reserve(const Key& key, std::size_t count);
  ServedPointer adopt(SandboxRecord record, std::shared_ptr<Sandbox> sandbox);
  void forget(Served& box);
  Task<> enforce_deadline(ServedPointer box);
  Task<> expire(ServedPointer box);

  std::shared_ptr<const Settings> settings_;
  Templates& templates_;
  /// The key is a hash of the id, so that the time of a lookup tells nothing of an id.
  std::map<std::string, ServedPointer> boxes_;
  std::map<std::string, std::size_t> starting_;
  std::set<std::string> creations_;
  async::Signal creation_ended_;
  async::Semaphore starts_{limits::starts_at_once};
  async::TaskGroup tasks_;
};

}  // namespace sandboxctl::serve
