#include "group/images.h"

#include "base/alarm.h"
#include "base/sha256.h"
#include "lifecycle/image/base_image.h"
#include "provision/images.h"
#include "wire/json.h"

namespace sandboxctl::group {

backend::Image Images::obtain(const Manager::Context& context, const ImageSource& source, PullPolicy pull,
                              const std::stop_token& stop) {
  const auto key =
      wire::dump(wire::Json::array({source.reference, source.context, source.dockerfile, source.arguments}));
  auto& entry = [&]() -> Entry& {
    const std::scoped_lock lock{mutex_};
    return entries_[key];
  }();
  std::unique_lock turn{entry.busy, std::defer_lock};
  while (!turn.try_lock()) {
    pause_for(Duration{20}, stop);
    throw_if_cancelled(stop);
  }
  if (entry.image) return *entry.image;

  backend::WantedImage wanted;
  if (source.reference.empty()) {
    const auto tag = std::string{lifecycle::built_repository} + ":" + sha256_hex(key).substr(0, 12);
    wanted.reference = lifecycle::build_image(context, {source.context, source.dockerfile},
                                              {.reference = tag,
                                               .arguments = source.arguments,
                                               .pulls_base = pull == PullPolicy::always,
                                               .stop = stop});
  } else {
    wanted = {provision::resolve_image(source.reference), pull};
  }
  return entry.image.emplace(context.backend->obtain_image(wanted, context.emit, stop));
}

}  // namespace sandboxctl::group
