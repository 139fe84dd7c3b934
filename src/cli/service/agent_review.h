#pragma once

#include "verb.h"

namespace sandboxctl::cli {

/// The review tells what an agent's run has done, and settles what becomes of its work.
class AgentReview {
 public:
  /// Ends the agent's processes. `command` is how to run that agent again.
  AgentReview(const Console& console, const Manager& manager, AgentRun& run, std::string command);

  [[nodiscard]] bool has_work() const { return !work_.empty(); }
  void show() const;
  /// A stop keeps the work.
  void ask_what_to_do(const std::stop_token& stop);
  /// Removes the sandbox too. If it throws, the sandbox is still there.
  void merge();
  void keep();
  void discard() const;

 private:
  void tell(const std::string& line) const { console_.emit(EventLevel::progress, line); }
  void tell_some(const std::vector<std::string>& lines, const std::string& to_see_all) const;
  void save_conversation();

  const Console& console_;
  const Manager& manager_;
  AgentRun& run_;
  std::string name_, command_, work_;
  bool has_saved_ = false;
};

}  // namespace sandboxctl::cli
