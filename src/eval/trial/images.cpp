#include "eval/trial/images.h"

#include "base/sha256.h"
#include "eval/trial/alarm.h"
#include "provision/images.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/origin.h"
#include "wire/json.h"

namespace sandboxctl::eval {

engine::Image Images::obtain(const Manager::Host& host, const ImageSource& source, PullPolicy pull,
                             const std::stop_token& stop) {
  if (host.engine->cluster() != nullptr)
    return sandbox::image_on_nodes(provision::resolve_image(source.reference), {});
  const auto key =
      wire::dump(wire::Json::array({source.reference, source.context, source.dockerfile, source.arguments}));
  auto& entry = [&]() -> Entry& {
    const std::scoped_lock lock{mutex_};
    return entries_[key];
  }();
  std::unique_lock turn{entry.busy, std::defer_lock};
  while (!turn.try_lock()) {
    pause_for(Duration{20}, stop);
    heed(stop);
  }
  if (entry.image) return *entry.image;

  provision::WantedImage wanted;
  if (source.reference.empty()) {
    const auto tag = std::string{sandbox::built_repository} + ":" + sha256_hex(key).substr(0, 12);
    wanted.reference = sandbox::build_image(host, {source.context, source.dockerfile},
                                            {.reference = tag,
                                             .arguments = source.arguments,
                                             .pulls_base = pull == PullPolicy::always,
                                             .stop = stop});
  } else {
    wanted = {provision::resolve_image(source.reference), pull};
  }
  return entry.image.emplace(provision::obtain_image(*host.engine, wanted, host.tell, stop));
}

}  // namespace sandboxctl::eval
