#include "final_steps.h"

#include "diff_view.h"

namespace sandboxctl::cli {

Flag apply_flag(bool& applies) {
  return {"--apply", "", "Apply the changes and fetch the commits, rather than save them", turn_on(applies)};
}

bool FinalSteps::attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (failure_) console_.emit(EventLevel::warning, error.what());
    if (!failure_) failure_ = std::current_exception();
  } catch (const BrokenPipe&) {
    failure_ = std::current_exception();
  }
  return false;
}

void FinalSteps::keep_work() const {
  const auto applied = sandbox_.apply();
  for (const auto& line : summary_lines(applied)) console_.emit(EventLevel::progress, line);
  print_ignored_by_agent(console_, applied);
  for (const auto& fetched : sandbox_.fetch())
    console_.emit(EventLevel::progress, "fetched   " + fetched.ref + place_of(fetched, applied.root));
}

void FinalSteps::finish() {
  sandbox_.close();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace sandboxctl::cli
