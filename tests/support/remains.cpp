#include "support/remains.h"

#include <csignal>

#include "backend/exec_backend.h"

namespace sandboxctl::test {
namespace {

Words words_of(std::string_view text, char separator) {
  Words words;
  for (const auto word : split(text, separator)) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

backend::Container container_named(const std::string& name) {
  if (auto found = raw_backend()->find(name)) return std::move(*found);
  throw std::runtime_error{"the engine has no container " + name};
}

}  // namespace

fs::path local_store() { return raw_backend()->local_path().value_or(""); }

Words volumes_of(const std::string& container) {
  if (!is_on_local_engine())
    return words_of(
        output_of({"docker", "inspect", "--format", "{{range .Mounts}}{{.Name}} {{end}}", container}), ' ');
  Words names;
  for (const auto& volume : container_named(container).volumes) names.push_back(volume.second);
  return names;
}

bool has_volume(const std::string& name) {
  return is_on_local_engine() ? raw_backend()->has_volume(name)
                              : run({"docker", "volume", "inspect", name}).status == 0;
}

// Podman also fails `inspect` for a container that is only ending.
bool has_container(const std::string& container) {
  if (is_on_local_engine()) return raw_backend()->find(container).has_value();
  const auto all = output_of({"docker", "ps", "--all", "--no-trunc", "--format", "<{{.ID}}><{{.Names}}>"});
  return contains(all, "<" + container + ">");
}

Words containers_with(const std::string& label) {
  if (!is_on_local_engine())
    return words_of(output_of({"docker", "ps", "--all", "--quiet", "--filter", "label=" + label}), '\n');
  Words ids;
  for (const auto& container : raw_backend()->list(label)) ids.push_back(container.id);
  return ids;
}

std::string image_of(const std::string& container) {
  return is_on_local_engine() ? container_named(container).image
                              : output_of({"docker", "inspect", "--format", "{{.Image}}", container});
}

bool has_image(const std::string& id) {
  return is_on_local_engine() ? raw_backend()->images()->find(id).has_value()
                              : run({"docker", "image", "inspect", id}).status == 0;
}

void kill_container(const std::string& name) {
  if (!is_on_local_engine()) {
    output_of({"docker", "kill", name});
    return;
  }
  const auto folder = local_store() / "containers" / container_named(name).id;
  REQUIRE(::kill(std::stoi(read_text(folder / "process")), SIGKILL) == 0);
  REQUIRE(eventually([&] { return !raw_backend()->find(name).value_or(backend::Container{}).is_running(); }));
}

void kill_until_gone(const std::string& name) {
  REQUIRE(container_named(name).is_running());
  // Podman looks the name up again after the signal, and reports a failure if the removal was quicker.
  INFO(failure_of([&] { kill_container(name); }));
  REQUIRE(eventually([&] { return !has_container(name); }));
}

void remove_container(const std::string& name) {
  if (is_on_local_engine()) return raw_backend()->remove(name);
  output_of({"docker", "rm", "--force", "--volumes", name});
}

std::string mounts_into(const Rig& rig) {
  const std::string volumes =
      is_on_local_engine() ? "" : "docker volume ls -q | xargs -r docker volume inspect; ";
  return run({"bash", "-c", "{ " + volumes + R"(cat /proc/self/mountinfo; } | grep -F "$0")", rig.scratch})
      .out;
}

}  // namespace sandboxctl::test
