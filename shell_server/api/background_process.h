#pragma once

#include <list>
#include <map>

#include "api/held_output.h"
#include "run/runner.h"
#include "wire/terminal_output.h"

namespace sandboxctl::server {

/// A background process outlives the request that starts it, and the server holds its latest output.
class BackgroundProcess : private JobListener {
 public:
  BackgroundProcess(Runner& runner, OutputBudget& budget, std::uint64_t id,
                    const wire::CommandRequest& request);

  [[nodiscard]] ProcessOutput read(Stream stream, std::uint64_t offset) const;

  /// Passes the events to `client` too. Any earlier client is told that it was detached.
  void attach(JobListener& client);
  void detach(const JobListener& client);
  /// Shows the attached client the screen as it is, and has the program draw it again at this size.
  void redraw(TerminalSize size);
  void resize(TerminalSize size);

  ProcessInfo info;
  JobHandle job;
  /// These are called whenever something about the process has changed.
  std::list<std::function<void()>> observers;

 private:
  void notify() const;
  void on_output(Stream stream, std::string_view bytes) override;
  void on_input_taken(std::size_t bytes) override;
  void on_end(const Result& exit_status) override;
  // Only a job that waits for a session can fail to begin.
  void on_failure(const Error& /*error*/) override {}

  bool logs_output_;
  HeldOutput out_, err_;
  wire::TerminalModes modes_;
  JobListener* client_ = nullptr;
  TerminalSize size_;
  Timer back_to_size_;
};

using ProcessPointer = std::shared_ptr<BackgroundProcess>;

class BackgroundProcesses {
 public:
  /// The ids go on from `last_id`.
  BackgroundProcesses(Runner& runner, OutputBudget& budget, std::uint64_t last_id)
      : runner_(runner), budget_(budget), last_id_(last_id) {}

  ProcessPointer start(const wire::CommandRequest& request);
  /// Throws no_such_process.
  [[nodiscard]] ProcessPointer find(std::string_view id) const;
  [[nodiscard]] std::vector<ProcessInfo> list() const;
  [[nodiscard]] std::uint64_t last_id() const { return last_id_; }
  void forget(std::uint64_t id) { table_.erase(id); }
  void forget_all() { table_.clear(); }

 private:
  void make_room();

  Runner& runner_;
  OutputBudget& budget_;
  std::map<std::uint64_t, ProcessPointer> table_;
  std::uint64_t last_id_;
};

}  // namespace sandboxctl::server
