#include "backend/docker/images.h"

#include "backend/docker/build.h"
#include "backend/docker/podman.h"
#include "backend/docker/proxies.h"
#include "backend/docker/pull.h"
#include "backend/docker/temp_container.h"
#include "backend/labels.h"
#include "base/rollback.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "wire/url.h"

namespace sandboxctl::backend::docker {
namespace {

using namespace std::chrono_literals;
using wire::make_target;

// This view emits each step once, and keeps a bar for each layer that is on its way.
class PullView {
 public:
  explicit PullView(const EventHandler& emit) : emit_(emit) {}

  void show(const PullStep& step) {
    if (step.done == 0 && step.total == 0) {
      bars_.erase(step.layer);
      emit_(EventLevel::progress, (step.layer.empty() ? "" : step.layer + ": ") + step.status);
    } else {
      const bool is_new = bars_.insert_or_assign(step.layer, line_for(step)).second;
      if (!is_new && !next_drawing_.passed()) return;
    }
    next_drawing_ = Deadline{std::chrono::milliseconds{100}};
    std::string lines;
    for (const auto& bar : bars_) lines += bar.second + "\n";
    if (!lines.empty()) emit_(EventLevel::bars, lines);
  }

 private:
  static std::string line_for(const PullStep& step) {
    return step.layer + ": " + step.status +
           (step.total > 0 ? " " + progress_bar(step.done, step.total) : "");
  }

  const EventHandler& emit_;
  std::map<std::string, std::string> bars_;
  Deadline next_drawing_{{}};
};

class DockerImages final : public ImageStore {
 public:
  explicit DockerImages(DockerBackend& backend) : backend_(backend), api_(backend.api()) {}

  std::optional<Image> find(const std::string& reference) override {
    return api_.get_if_present("/images/" + reference + "/json", read_image);
  }

  void make_empty(const std::string& reference) override {
    const std::string empty_tar(1024, '\0');
    api_.call({.method = "POST",
               .target = make_target("/images/create", {{"fromSrc", "-"}, {"repo", reference}}),
               .body = empty_tar,
               .content_type = "application/x-tar"});
  }

  std::optional<std::string> find_base(const std::string& reference) override {
    const auto image = find(reference);
    return image ? std::optional{image->id} : std::nullopt;
  }

  std::string build(const BuildRequest& request) override { return build_image(backend_, request); }

  [[nodiscard]] Environment proxy_variables() const override { return docker::proxy_variables(); }

  std::vector<TaggedImage> list(const std::string& repository) override {
    const auto target = make_target("/images/json", {{"filters", filter("reference", repository)}});
    return read_images(api_.call({.target = target}).body, repository);
  }

  bool remove(const std::string& image, Parents parents) override {
    const auto response = api_.send(
        {.method = "DELETE", .target = "/images/" + image + (parents == Parents::keep ? "?noprune=1" : "")});
    if (!response.ok() && response.status != 404 && response.status != 409) fail_with(response);
    return response.ok();
  }

  bool may_hide_changes(const std::string& id) override {
    return read_runtime(api_.call({.target = "/containers/" + id + "/json"}).body) != "runc";
  }

  // The archive call will not do, since it mounts the container's binds again and some sources are gone.
  bool sees_new_file(const std::string& id, const std::string& path) override {
    bool is_listed = false;
    std::string tail;
    // The sandbox decides how long this list is, so only its end is kept.
    const auto search = [&](std::string_view bytes) {
      tail += bytes;
      is_listed = is_listed || contains(tail, path);
      tail.erase(0, tail.size() - std::min(tail.size(), path.size()));
    };
    api_.call({.target = "/containers/" + id + "/changes", .sink = search, .io_timeout = 1h});
    return is_listed;
  }

  std::string commit(const std::string& id, const CommitRequest& request) override {
    const auto container = read_container(api_.call({.target = "/containers/" + id + "/json"}).body);
    const auto body =
        commit_body(request, api_.call({.target = "/images/" + container.image + "/json"}).body);
    if (api_.is_podman()) return podman::commit(api_, id, request.reference, body);
    const auto target =
        make_target("/commit", {{"container", id}, {"repo", request.reference}, {"pause", "1"}});
    return read_created(api_.call({.method = "POST", .target = target, .body = body, .io_timeout = 1h}).body)
        .id;
  }

  std::uint64_t checkpoint(const std::string& id, const CommitRequest& request) override {
    commit(id, request);
    const auto size_of = [&](const std::string& image) {
      return read_image_size(api_.call({.target = "/images/" + image + "/json"}).body);
    };
    const auto whole = size_of(request.reference);
    return whole - std::min(whole, size_of(backend_.find(id).value_or(Container{}).image));
  }

  void remove_checkpoints(const std::vector<std::string>& references) override {
    for (const auto& reference : references) remove(reference, Parents::keep);
  }

  std::string add_files(const std::string& base, const Source& tar, const std::string& reference,
                        const EventHandler& emit) override {
    const TempContainer temporary{backend_,
                                  {.image = base,
                                   .entrypoint = {wire::server_path},
                                   .unmounted_volumes = find(base).value_or(Image{}).volumes},
                                  emit};
    backend_.upload_replacing(temporary.id(), tar);
    return commit(temporary.id(), {.reference = reference, .labels = instance_labels("", "")});
  }

 private:
  DockerBackend& backend_;
  Api& api_;
};

}  // namespace

std::unique_ptr<ImageStore> make_image_store(DockerBackend& backend) {
  return std::make_unique<DockerImages>(backend);
}

void save_image(Api& api, const std::string& image, const Sink& sink, const std::stop_token& stop) {
  api.call({.target = "/images/" + image + "/get", .sink = sink, .io_timeout = 1h, .stop = stop});
}

void tag_image(Api& api, const std::string& image, const std::string& reference) {
  const auto colon = reference.rfind(':');
  api.call({.method = "POST",
            .target = make_target("/images/" + image + "/tag", {{"repo", reference.substr(0, colon)},
                                                                {"tag", reference.substr(colon + 1)}})});
}

Image empty_image(ImageStore& images) {
  const std::string reference = "sandboxctl-empty:1";
  if (auto image = images.find(reference)) return std::move(*image);
  images.make_empty(reference);
  if (auto image = images.find(reference)) return std::move(*image);
  fail(ErrorCode::image_not_found, "the image " + reference + " was removed as soon as it was made",
       "try again");
}

Image DockerBackend::obtain_image(const WantedImage& wanted, const EventHandler& emit,
                                  const std::stop_token& stop) {
  const auto& reference = wanted.reference;
  const auto architecture = provision::architecture_of(wanted.platform);
  if (!architecture.empty()) provision::require_server(architecture);
  auto image = wanted.pull == PullPolicy::always ? std::nullopt : images_->find(reference);
  if ((!image || !image->suits(architecture)) && wanted.pull != PullPolicy::never) {
    // The pull is not announced until the engine has something to say, so that an unknown image gives only
    // its error.
    PullView view{emit};
    const Rollback end_bars{[&] { emit(EventLevel::bars, ""); }};
    pull_image(api_, {reference, wanted.platform, [&](const PullStep& step) { view.show(step); }, stop});
    image = images_->find(reference);
  }
  return require_image(std::move(image), reference, architecture, "docker pull");
}

}  // namespace sandboxctl::backend::docker
