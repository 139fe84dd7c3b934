#include "backend/steps.h"

#include "base/alarm.h"
#include "base/error.h"
#include "base/text.h"

namespace sandboxctl::backend {

void Steps::attempt(const std::string& name, const std::function<void()>& work) const try {
  if (!stop.stop_requested()) work();
  throw_if_cancelled(stop);
} catch (const std::exception&) {
  const auto error = current_error();
  fail(error.code(),
       "cannot start " + in_quotes(sandbox_name) + " at step " + in_quotes(name) + ": " + error.what(),
       error.hint());
}

void Steps::run(const std::string& name, const std::function<void()>& work) const {
  const auto began = Clock::now();
  attempt(name, work);
  emit_timing(emit, name, began);
}

void emit_timing(const EventHandler& emit, const std::string& step, Clock::time_point began) {
  const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
  emit(EventLevel::debug, step + ": " + std::to_string(took.count()) + " ms");
}

void clean_up(const EventHandler& emit, const std::function<void()>& undo) noexcept try {
  undo();
} catch (const std::exception& error) {
  emit(EventLevel::warning, std::string{"could not clean up: "} + error.what());
}

void fail_as_name_in_use(const std::string& sandbox_name) {
  fail(ErrorCode::name_in_use, "the name is in use",
       "pick another --name, or run: sandboxctl stop " + sandbox_name);
}

}  // namespace sandboxctl::backend
