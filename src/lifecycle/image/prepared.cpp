#include "lifecycle/image/prepared.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <set>
#include <utility>

#include "backend/labels.h"
#include "base/alarm.h"
#include "base/deadline.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/rollback.h"
#include "lifecycle/pending_sandbox.h"
#include "lifecycle/snapshot.h"
#include "lifecycle/stop.h"
#include "provision/images.h"
#include "provision/installer.h"
#include "wire/config.h"

namespace sandboxctl::lifecycle {
namespace {

constexpr auto format_of_prepared_label = "sandboxctl.prepared.format";
constexpr auto from_label = "sandboxctl.prepared.from";

// A file that exists only while it is held. A killed holder's is taken over by the next.
class BuildLock {
 public:
  BuildLock(std::filesystem::path path, const EventHandler& emit, const std::stop_token& stop)
      : path_(std::move(path)) {
    bool has_told = false;
    poll_until(Deadline{std::chrono::hours{24}}, [&] {
      throw_if_cancelled(stop);
      if (try_to_take()) return true;
      if (!std::exchange(has_told, true))
        emit(EventLevel::progress, "waiting while another start prepares the image");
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
Environment builder_variables(Environment env, const backend::Image& image) {
  if (image.env.contains("PATH")) env["PATH"] = image.env.at("PATH");
  return env;
}

std::string install_and_commit(const std::shared_ptr<const Manager::Context>& context, const Spec& spec,
                               const BaseImage& base, const std::stop_token& stop) {
  const auto& from = base.reference.empty() ? spec.image : base.reference;
  context->emit(EventLevel::progress, "preparing an image from " + from);
  const bool runs_features = std::ranges::any_of(base.steps, &provision::InstallStep::needs_network);
  const bool is_confined = runs_features && !base.are_steps_trusted;
  const auto* const network = is_confined ? "public" : "open";
  auto& images = context->backend->require_images("a prepared image");
  const auto builder =
      launch(StartRequest{.context = context,
                          .spec = Spec{.image = spec.image,
                                       .name = "prepare-" + random_hex(4),
                                       .network = installs_anything(spec) || runs_features ? network : "none",
                                       .sudo = spec.sudo,
                                       .start_timeout = spec.start_timeout,
                                       .allow_hosts = spec.allow_hosts},
                          .stop = stop,
                          .base = {.image = base.image, .source = base.image.id, .agent = base.account()}})
          ->finish();
  const Rollback remove{[&] { context->clean_up([&] { close(*context, builder->container); }); }};
  require_files_in_engine(*builder->context, builder->container.id, *builder->client);
  install(*builder->client, {spec.packages, spec.tools, spec.sudo, base.steps}, context->emit, stop,
          builder_variables(is_confined ? Environment{} : images.proxy_variables(), base.image));

  auto labels = backend::image_labels(backend::read_image_labels(base.image.labels));
  labels.insert({{format_of_prepared_label, "1"}, {from_label, from}});
  return images.commit(
      builder->container.id,
      {.reference = prepared_reference(spec, base), .env = {{wire::config_variable, ""}}, .labels = labels});
}

}  // namespace

bool installs_anything(const Spec& spec) {
  return spec.sudo || !spec.packages.empty() || !spec.tools.empty();
}

void install(client::Client& builder, Installation installation, const EventHandler& emit,
             const std::stop_token& stop, Environment env) {
  const provision::Installer installer{builder, emit, stop, std::move(env)};
  if (installation.sudo && !installer.has_program("sudo")) installation.packages.emplace_back("sudo");
  installer.install(std::move(installation.packages), installation.tools);
  for (const auto& step : installation.steps) installer.install(step);
}

BaseImage prepare_image(const std::shared_ptr<const Manager::Context>& context, const Spec& spec,
                        BaseImage base, const std::stop_token& stop) {
  if (base.is_prepared) return base;
  const auto reference = prepared_reference(spec, base);
  const BuildLock lock{context->state.path() / (reference + ".lock"), context->emit, stop};
  const auto made_meanwhile = context->backend->require_images("a prepared image").find(reference);
  base.source = made_meanwhile ? made_meanwhile->id : install_and_commit(context, spec, base, stop);
  base.is_prepared = true;
  return base;
}

// Labels pass on to snapshots, so only the name tells that an image is ours to remove.
std::vector<CachedImage> prune_images(const Manager::Context& context, const PruneOptions& options) {
  auto* images = context.backend->images();
  if (images == nullptr) return {};
  const auto only = options.from.empty() ? "" : provision::resolve_image(options.from);
  std::set<std::string> needed;
  for (const auto& container : context.backend->list(backend::format_label)) {
    needed.insert(container.image);
    if (is_ours(container)) needed.insert(describe(container).image);
  }

  std::vector<CachedImage> pruned;
  // A prepared image can stand on a built one, so those go first.
  for (const auto* repository : {prepared_repository, built_repository}) {
    const bool is_built = std::string_view{repository} == built_repository;
    for (auto& image : images->list(repository)) {
      const auto from = is_built ? image.reference : image.labels[from_label];
      if ((!only.empty() && from != only) || needed.contains(image.id) || needed.contains(image.reference))
        continue;
      const auto parents = is_built ? backend::Parents::prune : backend::Parents::keep;
      if (options.dry_run || images->remove(image.reference, parents)) {
        pruned.push_back({.reference = image.reference, .from = is_built ? "" : from});
      }
    }
  }
  return pruned;
}

}  // namespace sandboxctl::lifecycle
