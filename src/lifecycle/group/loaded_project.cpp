#include "lifecycle/group/loaded_project.h"

#include "base/text.h"
#include "project/compose.h"
#include "project/compose_tree.h"
#include "spec/build_secret.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

fs::path root_of_project(const Spec& spec) {
  const auto file = spec.compose.empty() ? project::find_devcontainer(spec.devcontainer)
                                         : project::find_compose_files(spec.compose).front();
  return project::root_around(project::folder_of_devcontainer(file));
}

}  // namespace

LoadedProject::LoadedProject(const Manager::Context& context, const Spec& asked, const Spec& flags,
                             const std::stop_token& stop)
    : project(root_of_project(flags), flags), context_(context), stop_(stop) {
  if (asked.image != Spec{}.image || !asked.build.empty()) own_image_ = image_source_of(flags);
  if (flags.compose.empty()) {
    devcontainer.emplace(project, project::find_devcontainer(flags.devcontainer),
                         project::FeatureSource{context.state.path() / "features", context.emit, stop});
    services = devcontainer->read({.image = own_image_});
  } else {
    const auto files = project::find_compose_files(flags.compose);
    project.named_files = files;
    const auto tree = project::load_compose_tree(project, files);
    const auto name = project::choose_service(tree, flags.service, own_image_.is_given());
    services = project::read_services(project, tree, {.name = name, .image = own_image_});
  }
  apply_flags();
}

// As with `docker compose build`, the user's arguments and secrets go to every build.
void LoadedProject::apply_flags() {
  const auto& flags = project.flags;
  auto& first = services.front().image;
  if (own_image_.is_given()) first = own_image_;
  if (!flags.build_target.empty()) first.target = flags.build_target;
  if (!flags.platform.empty()) first.platform = flags.platform;
  bool has_build = false;
  for (auto& service : services) {
    auto& image = service.image;
    has_build |= image.reference.empty();
    for (const auto& [name, value] : flags.build_args) image.arguments[name] = value;
    for (const auto& text : flags.build_secrets) {
      const auto secret = spec::parse_build_secret(text);
      image.secrets[secret.id] = secret.read();
    }
  }
  if ((has_build || (flags.build_args.empty() && flags.build_secrets.empty())) &&
      (flags.build_target.empty() || first.reference.empty()))
    return;
  fail(ErrorCode::invalid_argument, "a setting for a build is given, and that image is not built",
       "leave out --build-arg, --build-secret and --build-target");
}

ObtainedImage LoadedProject::obtain(const project::Service& service, bool is_users_own) try {
  const auto& flags = project.flags;
  ImageOptions options{.spec = flags, .stop = stop_};
  if (!is_users_own) {
    options.is_confined = !trusts_builds();
    options.hides = [this](const fs::path& path) { return project.hides(path); };
  }
  auto obtained = obtain_image(context_, service.image, options);
  obtained.image = context_.backend->with_settings(obtained.image, flags.pull, stop_);
  return obtained;
} catch (const Error& error) {
  if (services.size() == 1 || error.code() == ErrorCode::cancelled) throw;
  fail(error.code(), "the service " + in_quotes(service.name) + ": " + error.what(), error.hint());
}

void LoadedProject::obtain_images() {
  images = {obtain(services.front(), own_image_.is_given())};
  if (devcontainer) {
    services = devcontainer->read({.image = own_image_}, images.front().image);
    apply_flags();
  }
  while (images.size() < services.size()) images.push_back(obtain(services[images.size()], false));
}

// A dev container's user is the image's own unless the file names another.
std::string LoadedProject::adopted_user() const {
  const auto& named = services.front().user;
  std::string user{split(named.empty() && devcontainer ? images.front().image.user : named, ':').front()};
  return project.flags.root || user == "root" || user == "agent" || parse_integer<unsigned>(user) ? "" : user;
}

// A feature may need the user, and may also change it.
std::vector<provision::InstallStep> LoadedProject::install_steps() const {
  const auto user = adopted_user();
  std::vector<provision::InstallStep> steps;
  if (!user.empty()) steps.push_back(provision::adoption_of(user));
  if (!devcontainer || devcontainer->features.empty()) return steps;
  const std::string agent = project.flags.root ? "root" : "agent";
  for (const auto& feature : devcontainer->features) {
    auto& env = steps.emplace_back(feature.step).env;
    env["_REMOTE_USER"] = env["_CONTAINER_USER"] = user.empty() ? agent : user;
  }
  if (!user.empty()) steps.push_back(provision::adoption_of(user));
  return steps;
}

}  // namespace sandboxctl::lifecycle
