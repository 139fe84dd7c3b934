#include "service/agent_review.h"

#include <utility>

#include "audit_view.h"
#include "diff_view.h"
#include "service/question.h"

namespace sandboxctl::cli {

AgentReview::AgentReview(const Console& console, const Manager& manager, AgentRun& run, std::string command)
    : console_(console),
      manager_(manager),
      run_(run),
      name_(run.sandbox().name()),
      command_(std::move(command)),
      work_(printable(run.finish())) {}

void AgentReview::tell_some(const std::vector<std::string>& lines, const std::string& to_see_all) const {
  constexpr std::size_t most = 20;
  for (std::size_t at = 0; at < std::min(lines.size(), most); ++at) tell(lines[at]);
  if (lines.size() > most) tell("and " + std::to_string(lines.size() - most) + " more: " + to_see_all);
}

void AgentReview::show() const {
  AuditSummary summary;
  manager_.read_audit(name_, [&](const AuditEntry& entry) { summary.add(entry); });
  std::vector<std::string> denials;
  for (const auto& group : summary.groups()) {
    if (group.first.event == "denied") denials.push_back("denied    " + subject_of(group));
  }
  tell_some(denials, "sandboxctl audit " + name_ + " --denied");
  if (!denials.empty()) tell("see what would allow those: sandboxctl audit " + name_ + " --denied");
  for (const auto& line : summary.token_lines()) tell(line);
  if (!has_work()) return;
  const auto diff = manager_.diff(name_, {.detail = Detail::names});
  tell_some(summary_lines(diff), "sandboxctl diff " + name_ + " --stat");
  print_ignored_by_agent(console_, diff);
}

void AgentReview::ask_what_to_do(const std::stop_token& stop) {
  const auto question = name_ + " has " + work_ + ". [k]eep, [m]erge, [v]iew or [d]iscard?";
  while (true) {
    const auto answer = ask(question, {"keep", "merge", "view", "discard"}, stop).value_or('k');
    if (answer == 'k') return keep();
    try {
      if (answer == 'm') return merge();
      if (answer == 'd') return discard();
      print_patch(manager_.diff(name_));
    } catch (const Error& error) {
      console_.report(error);
    }
  }
}

void AgentReview::merge() {
  save_conversation();
  if (has_work()) {
    const auto result = manager_.merge(name_);
    const auto& root = result.applied.root;
    for (const auto& branch : result.merged) tell(describe_merge(branch, root));
    for (const auto& fetched : result.fetched) tell("fetched   " + fetched.ref + place_of(fetched, root));
    if (!result.applied.changes.empty())
      tell("your files have the changes; to take them back: sandboxctl apply " + name_ + " --undo");
  }
  manager_.stop(name_);
}

void AgentReview::keep() {
  save_conversation();
  run_.keep();
  console_.emit(EventLevel::warning, "'" + name_ + "' is kept" + (has_work() ? ", with " + work_ : "") +
                                         "\n  see it:  sandboxctl diff " + name_ +
                                         "\n  take it: sandboxctl merge " + name_ + " && sandboxctl stop " +
                                         name_ + "\n  go on:   " + command_ + " --continue --name " + name_ +
                                         "\n  drop it: sandboxctl stop --force " + name_);
}

void AgentReview::discard() const { manager_.stop(name_, {.force = true}); }

// The work matters more, so a failure here does not stop a merge.
void AgentReview::save_conversation() try {
  if (!std::exchange(has_saved_, true)) run_.save_conversation();
} catch (const Error& error) {
  console_.emit(EventLevel::warning, "the conversation is only in '" + name_ + "': " + error.what());
}

}  // namespace sandboxctl::cli
