#include "epilogue.h"

#include "diff_view.h"

namespace sandboxctl::cli {

Flag apply_flag(bool& applies) {
  return {"--apply", "", "Apply the changes and fetch the commits, rather than save them", turn_on(applies)};
}

bool Epilogue::attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (failure_) console_.tell(EventLevel::warning, error.what());
    if (!failure_) failure_ = std::current_exception();
  } catch (const BrokenPipe&) {
    failure_ = std::current_exception();
  }
  return false;
}

void Epilogue::keep_work() const {
  for (const auto& change : sandbox_.apply().changes)
    console_.tell(EventLevel::progress, summary_line(change));
  for (const auto& fetched : sandbox_.fetch())
    console_.tell(EventLevel::progress, "fetched   " + fetched.ref);
}

void Epilogue::finish() {
  if (attempt([this] { save_work(); }) || is_gone()) {
    sandbox_.stop({.force = true});
  } else {
    sandbox_.detach();
    console_.tell(EventLevel::warning,
                  "the work could not be saved, so the sandbox '" + sandbox_.name() + "' is kept");
  }
  if (failure_) std::rethrow_exception(failure_);
}

bool Epilogue::is_gone() const {
  try {
    return sandbox_.info().state == "removing";
  } catch (const Error& error) {
    return error.code() == ErrorCode::sandbox_dead;
  }
}

void Epilogue::save_work() const {
  const auto saved = sandbox_.save_work();
  if (!saved.patch.empty()) {
    console_.tell(EventLevel::warning, "the agent's changes were not applied; for a week you can: git -C " +
                                           shell_quote(saved.root.native()) + " apply " +
                                           shell_quote(saved.patch.native()));
  }
  for (const auto& bundle : saved.bundles) {
    console_.tell(EventLevel::warning,
                  "the agent's commits were not fetched; for a week you can: git fetch " +
                      shell_quote(bundle.native()) + " 'refs/heads/*:refs/sandboxctl/" + sandbox_.name() +
                      "/*'");
  }
}

}  // namespace sandboxctl::cli
