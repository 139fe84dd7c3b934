#include "support/memory_backend.h"

#include "base/error.h"

namespace sandboxctl::test {

backend::Image MemoryBackend::obtain_image(const backend::WantedImage& wanted, const EventHandler& /*emit*/,
                                           const std::stop_token& /*stop*/) {
  return {.id = wanted.reference, .architecture = "amd64"};
}

backend::Launched MemoryBackend::launch(const backend::Launch& launch) {
  const std::scoped_lock lock{mutex_};
  last_request = launch.container;
  last_config = launch.server;
  if (find(last_request.name)) backend::fail_as_name_in_use(launch.spec.name);
  const auto& container =
      containers.emplace_back(backend::Container{.id = std::to_string(++launches_),
                                                 .name = last_request.name,
                                                 .state = backend::ContainerState::running,
                                                 .labels = last_request.labels});
  for (const auto& volume : last_request.volumes) {
    if (!volume.name.empty()) volumes.insert(volume.name);
  }
  launch.steps.run("start", [&] { after_create(launch); });
  return {.container = container, .client = connect(container, {})};
}

std::string MemoryBackend::launch_reader(backend::Launch /*launch*/, const backend::EndedFiles& /*files*/) {
  refuse("a reader", "test work on a real engine");
}

std::shared_ptr<client::Client> MemoryBackend::connect(const backend::Container& container,
                                                       const backend::ServerAddress& /*address*/) {
  const auto dial = []() -> UniqueFd { throw net::TransportError{"there is no server"}; };
  return std::make_shared<client::Client>(container.name, dial, "");
}

std::optional<backend::Container> MemoryBackend::find(const std::string& container) {
  const std::scoped_lock lock{mutex_};
  for (const auto& one : containers) {
    if (one.id == container || one.name == container) return one;
  }
  return std::nullopt;
}

std::vector<backend::Container> MemoryBackend::list(const std::string& with_label) {
  const std::scoped_lock lock{mutex_};
  std::vector<backend::Container> found;
  for (const auto& one : containers) {
    const auto matches = [&](const auto& label) {
      return with_label == label.first || with_label == label.first + "=" + label.second;
    };
    if (std::ranges::any_of(one.labels, matches)) found.push_back(one);
  }
  return found;
}

void MemoryBackend::rename(const std::string& id, const std::string& name) {
  const std::scoped_lock lock{mutex_};
  if (find(name)) fail(ErrorCode::name_in_use, "the name is in use");
  std::ranges::find(containers, id, &backend::Container::id)->name = name;
}

void MemoryBackend::remove(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (is_down) fail(ErrorCode::engine_unreachable, "the engine is down");
  containers.remove_if([&](const backend::Container& one) { return one.id == id; });
}

bool MemoryBackend::remove_volume(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  volumes.erase(name);
  return true;
}

}  // namespace sandboxctl::test
