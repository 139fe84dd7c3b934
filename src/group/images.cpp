#include "group/images.h"

#include "base/alarm.h"
#include "wire/json.h"

namespace sandboxctl::group {

backend::Image Images::obtain(const Manager::Context& context, const project::ImageSource& source,
                              const Spec& settings, const std::stop_token& stop) {
  const auto key = wire::dump(
      wire::Json::array({source.reference, source.context, source.dockerfile, source.dockerfile_text,
                         source.arguments, source.target, source.platform}));
  auto& entry = [&]() -> Entry& {
    const std::scoped_lock lock{mutex_};
    return entries_[key];
  }();
  std::unique_lock turn{entry.busy, std::defer_lock};
  while (!turn.try_lock()) {
    pause_for(project::Duration{20}, stop);
    throw_if_cancelled(stop);
  }
  if (!entry.image)
    entry.image = lifecycle::obtain_image(context, source, {.spec = settings, .stop = stop}).image;
  return *entry.image;
}

}  // namespace sandboxctl::group
