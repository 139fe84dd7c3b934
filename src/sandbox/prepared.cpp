#include "sandbox/prepared.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <set>
#include <utility>

#include "base/deadline.h"
#include "base/folder.h"
#include "base/random.h"
#include "provision/images.h"
#include "provision/installer.h"
#include "sandbox/labels.h"
#include "sandbox/start.h"
#include "wire/config.h"

namespace sandboxctl::sandbox {
namespace {

constexpr auto format_of_prepared_label = "sandboxctl.prepared.format";
constexpr auto from_label = "sandboxctl.prepared.from";

// A file that exists only while it is held. A killed holder's is taken over by the next.
class BuildLock {
 public:
  BuildLock(std::filesystem::path path, const EventHandler& tell, const std::stop_token& stop)
      : path_(std::move(path)) {
    bool has_told = false;
    poll_until(Deadline{std::chrono::hours{24}}, [&] {
      if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
      if (try_to_take()) return true;
      if (!std::exchange(has_told, true))
        tell(EventLevel::progress, "waiting while another start prepares the image");
      return false;
    });
  }
  BuildLock(const BuildLock&) = delete;
  BuildLock& operator=(const BuildLock&) = delete;
  ~BuildLock() { ::unlink(path_.c_str()); }

 private:
  bool try_to_take() {
    file_ = open_file(path_, O_RDWR | O_CREAT, 0600);
    return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 && status_of(file_.get()).st_nlink > 0;
  }

  std::filesystem::path path_;
  UniqueFd file_;
};

// No agent has run yet, so root can have the image's whole PATH, as in a Dockerfile.
Environment builder_variables(engine::Engine& engine, const engine::Image& image) {
  auto env = engine.proxy_variables();
  if (!image.path.empty()) env["PATH"] = image.path;
  return env;
}

std::string install_and_commit(const std::shared_ptr<const Manager::Host>& host, const Spec& spec,
                               const Origin& origin, const std::stop_token& stop) {
  host->tell(EventLevel::progress, "preparing an image from " + spec.image);
  auto state =
      start_builder(host,
                    {.image = spec.image,
                     .name = "prepare-" + random_hex(4),
                     .network = installs_anything(spec) ? "open" : "none",
                     .sudo = spec.sudo,
                     .start_timeout = spec.start_timeout},
                    {.image = origin.image, .source = origin.image.id, .agent = origin.account()}, stop);
  const auto& builder = *state;
  const Sandbox remover{std::move(state)};

  install(*builder.client, {spec.packages, spec.tools, spec.sudo}, host->tell, stop,
          builder_variables(*host->engine, origin.image));

  auto labels = image_labels(read_image_labels(origin.image.labels));
  labels.insert({{format_of_prepared_label, "1"}, {from_label, spec.image}});
  return host->engine->commit(builder.container.id, {.reference = prepared_reference(spec, origin),
                                                     .env = {{wire::config_variable, ""}},
                                                     .labels = labels});
}

}  // namespace

bool installs_anything(const Spec& spec) {
  return spec.sudo || !spec.packages.empty() || !spec.tools.empty();
}

void install(client::Client& builder, Installation installation, const EventHandler& tell,
             const std::stop_token& stop, Environment env) {
  const provision::Installer installer{builder, tell, stop, std::move(env)};
  if (installation.sudo && !installer.has_program("sudo")) installation.packages.emplace_back("sudo");
  installer.install(std::move(installation.packages), installation.tools);
}

Origin prepare_image(const std::shared_ptr<const Manager::Host>& host, const Spec& spec, Origin origin,
                     const std::stop_token& stop) {
  if (origin.is_prepared) return origin;
  const auto reference = prepared_reference(spec, origin);
  const BuildLock lock{host->state.path() / (reference + ".lock"), host->tell, stop};
  const auto made_meanwhile = host->engine->find_image(reference);
  origin.source = made_meanwhile ? made_meanwhile->id : install_and_commit(host, spec, origin, stop);
  origin.is_prepared = true;
  return origin;
}

// Labels pass on to snapshots, so only the name tells that an image is ours to remove.
std::vector<CachedImage> prune_images(const Manager::Host& host, const PruneOptions& options) {
  const auto only = options.from.empty() ? "" : provision::resolve_image(options.from);
  std::set<std::string> needed;
  for (const auto& container : host.engine->list(format_label)) {
    needed.insert(container.image);
    if (is_ours(container)) needed.insert(describe(container).image);
  }

  std::vector<CachedImage> pruned;
  // A prepared image can stand on a built one, so those go first.
  for (const auto* repository : {prepared_repository, built_repository}) {
    const bool is_built = std::string_view{repository} == built_repository;
    for (auto& image : host.engine->list_images(repository)) {
      const auto from = is_built ? image.reference : image.labels[from_label];
      if ((!only.empty() && from != only) || needed.contains(image.id) || needed.contains(image.reference))
        continue;
      const auto parents = is_built ? engine::Parents::prune : engine::Parents::keep;
      if (options.dry_run || host.engine->remove_image(image.reference, parents)) {
        pruned.push_back({.reference = image.reference, .from = is_built ? "" : from});
      }
    }
  }
  return pruned;
}

}  // namespace sandboxctl::sandbox
