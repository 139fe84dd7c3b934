#include "backend/local/images/images.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/docker/proxies.h"
#include "backend/local/containers.h"
#include "backend/local/images/archive.h"
#include "backend/local/images/checkpoints.h"
#include "backend/local/images/layer_reader.h"
#include "backend/local/images/pull.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "provision/images.h"
#include "provision/payload.h"
#include "wire/json.h"

namespace sandboxctl::backend::local {
namespace {

constexpr auto config_file = "config.json";

bool is_checkpoint(const std::string& reference) { return reference.starts_with(checkpoint_prefix); }

std::string tag_key(const std::string& reference) { return parse_reference(reference).text(); }

// A digest in a name is a promise about the content, which only a pull can check.
std::string new_tag_key(const std::string& reference) {
  if (reference.empty()) return {};
  if (parse_reference(reference).digest.empty()) return tag_key(reference);
  fail(ErrorCode::invalid_argument, "only a pull can name an image by a digest", "name it NAME[:TAG]");
}

std::set<std::string> images_in_use(const Store& store) {
  std::set<std::string> ids;
  for (const auto& record : Containers{store}.records()) ids.insert(record.container.image);
  return ids;
}

}  // namespace

fs::path LocalImages::folder_of(const std::string& id) const { return store_ / "images" / digits_of(id); }

LocalImages::Tags LocalImages::read_tags() const {
  const auto json =
      wire::parse_json(read_whole_file(store_ / "tags.json").value_or("{}"), ErrorCode::engine_error);
  Tags tags;
  for (const auto& item : json.items()) {
    wire::Fields fields{item.value(), ErrorCode::engine_error};
    tags[item.key()] = {fields.text("id"), fields.text("foreign_id")};
  }
  return tags;
}

void LocalImages::write_tags(const Tags& tags) const {
  auto json = wire::Json::object();
  for (const auto& [name, tag] : tags) json[name] = {{"id", tag.id}, {"foreign_id", tag.foreign_id}};
  replace_file_durably(store_ / "tags.json", wire::dump(json));
}

std::string LocalImages::id_spelled(const std::string& text) const {
  if (!digits_of(text).empty()) return text;
  if (text.size() < 12 || text.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  for (const auto& digits : names_in(store_ / "images")) {
    if (digits.starts_with(text)) return "sha256:" + digits;
  }
  return {};
}

std::optional<ImageConfig> LocalImages::load(const std::string& reference) const {
  if (is_checkpoint(reference)) return RootCheckpoints{store_}.load(reference);
  auto id = id_spelled(reference);
  if (id.empty()) id = read_tags()[tag_key(reference)].id;
  auto text = id.empty() ? std::nullopt : read_whole_file(folder_of(id) / config_file);
  return text ? std::optional{read_image_config(std::move(*text))} : std::nullopt;
}

ImageConfig LocalImages::require(const std::string& reference) const {
  if (auto config = load(reference)) return std::move(*config);
  fail(ErrorCode::image_not_found, "the store has no image " + in_quotes(reference),
       "list its images with: sandboxctl image ls");
}

std::optional<Image> LocalImages::find(const std::string& reference) {
  auto config = load(reference);
  return config ? std::optional{std::move(config->image)} : std::nullopt;
}

std::vector<TaggedImage> LocalImages::list(const std::string& repository) {
  std::vector<TaggedImage> images;
  for (const auto& [name, tag] : read_tags()) {
    if (!name.starts_with(repository + ":")) continue;
    if (const auto image = find(tag.id)) images.push_back({tag.id, name, image->labels});
  }
  return images;
}

StoredImage LocalImages::summarise(const ImageConfig& config, const std::string& reference) const {
  StoredImage stored{reference, config.image.id, printable(config.image.architecture)};
  for (const auto& layer : std::set<std::string>{config.layers.begin(), config.layers.end()})
    stored.bytes += Layers{store_}.size_of(layer);
  return stored;
}

StoredImage LocalImages::describe(const std::string& image) {
  return summarise(require(image), id_spelled(image).empty() ? tag_key(image) : "");
}

std::vector<StoredImage> LocalImages::list_all() {
  std::vector<StoredImage> images;
  std::set<std::string> named;
  for (const auto& [name, tag] : read_tags()) {
    if (const auto config = load(tag.id)) images.push_back(summarise(*config, name));
    named.insert(tag.id);
  }
  for (const auto& digits : names_in(store_ / "images")) {
    if (const auto config = named.contains("sha256:" + digits) ? std::nullopt : load("sha256:" + digits))
      images.push_back(summarise(*config, ""));
  }
  return images;
}

std::string LocalImages::add(const ImageConfig& config, const std::string& reference,
                             const std::string& foreign_id) {
  const auto& id = config.image.id;
  const auto name = reference.empty() ? "" : tag_key(reference);
  TempFolder folder{store_, random_hex(8)};
  replace_file_durably(folder.path() / config_file, config.text);
  const auto held = store_.lock();
  const bool is_new = !fs::exists(folder_of(id));
  if (!name.empty()) {
    // The tag comes first, since a tag with no image is ignored and an image with no tag would be listed.
    auto tags = read_tags();
    tags[name] = {id, foreign_id};
    write_tags(tags);
  }
  if (is_new) folder.move_to(folder_of(id));
  return id;
}

void LocalImages::keep_with(const std::string& id, const std::string& layer) const {
  if (is_checkpoint(id)) return;
  const UniqueFd note{::open((folder_of(id) / layer).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
}

void LocalImages::discard(const std::string& id) const {
  const auto folder = folder_of(id);
  if (fs::exists(folder) && store_.move_out(folder) == folder) fs::remove_all(folder);
}

void LocalImages::remove_unused_layers() const {
  Layers{store_}.remove_unused([&] {
    auto used = RootCheckpoints{store_}.layers_in_use();
    for (const auto& record : Containers{store_}.records())
      used.insert(record.layers.begin(), record.layers.end());
    for (const auto& digits : names_in(store_ / "images")) {
      const auto layers = require("sha256:" + digits).layers;
      used.insert(layers.begin(), layers.end());
      for (auto& kept : names_in(store_ / "images" / digits)) used.insert(std::move(kept));
    }
    return used;
  });
}

// An image names all its layers, so it has no parents to keep or to prune. The tags are written last, since
// that needs room on the disk.
bool LocalImages::remove(const std::string& image, Parents /*parents*/) {
  const auto config = is_checkpoint(image) ? std::nullopt : load(image);
  if (!config) return false;
  const auto& id = config->image.id;
  const auto name = id_spelled(image).empty() ? tag_key(image) : "";
  const auto goes = [&](const auto& tag) {
    return tag.second.id == id && (name.empty() || tag.first == name);
  };
  Containers{store_}.collect_garbage(false);
  {
    const auto held = store_.lock();
    const auto stays = [&](const auto& tag) { return tag.second.id == id && !goes(tag); };
    if (std::ranges::none_of(read_tags(), stays)) {
      if (images_in_use(store_).contains(id)) return false;
      discard(id);
    }
  }
  remove_unused_layers();
  const auto held = store_.lock();
  auto tags = read_tags();
  if (std::erase_if(tags, goes) > 0) write_tags(tags);
  return true;
}

std::vector<StoredImage> LocalImages::prune() {
  store_.provide();
  Containers{store_}.collect_garbage(false);
  auto pruned = list_all();
  {
    const auto held = store_.lock();
    auto kept = images_in_use(store_);
    for (const auto& tag : read_tags()) kept.insert(tag.second.id);
    std::erase_if(pruned, [&](const StoredImage& image) { return kept.contains(image.id); });
    for (const auto& image : pruned) discard(image.id);
    for (const auto& digits : names_in(store_ / "images")) {
      for (const auto& name : names_in(store_ / "images" / digits)) {
        if (name != config_file) fs::remove(store_ / "images" / digits / name);
      }
    }
  }
  remove_unused_layers();
  for (const auto& name : names_in(store_ / "cache")) {
    if (store_ / "cache" / name != store_.helper_program()) fs::remove(store_ / "cache" / name);
  }
  return pruned;
}

void LocalImages::make_empty(const std::string& reference) {
  store_.provide();
  add(plain_image_config({}), reference);
}

std::vector<StoredImage> LocalImages::import_archive(const Source& archive, const std::string& reference,
                                                     const std::stop_token& stop) {
  const auto name = new_tag_key(reference);
  store_.provide();
  std::vector<StoredImage> images;
  for (auto& unpacked : unpack_archive(store_, archive, !name.empty(), stop)) {
    std::erase_if(unpacked.names, [](const std::string& one) { return contains(one, "@"); });
    if (!name.empty() || unpacked.names.empty()) unpacked.names = {name};
    for (const auto& one : unpacked.names) {
      add(unpacked.config, one);
      images.push_back(summarise(unpacked.config, one.empty() ? "" : tag_key(one)));
    }
  }
  return images;
}

std::string LocalImages::take(const ForeignImage& image, const std::string& reference,
                              const std::stop_token& stop) {
  // Docker's and Podman's usual ids are ours, so an image that is here under any name needs no copy.
  if (const auto config = load(contains(image.id, ":") ? image.id : "sha256:" + image.id)) {
    const auto pins = Layers{store_}.pin(config->layers);
    return add(*config, reference, image.id);
  }
  const TempFolder scratch{store_, random_hex(8)};
  image.save(scratch.path() / "image.tar", stop);
  const auto file = open_file(scratch.path() / "image.tar", O_RDONLY);
  return add(unpack_archive_file(store_, file.get(), true, stop).front().config, reference, image.id);
}

std::string LocalImages::build(const BuildRequest& request) {
  store_.provide();
  const auto built = others_.build(request);
  const auto known = read_tags()[tag_key(request.reference)];
  if (known.foreign_id == built.id && load(known.id)) return known.id;
  return take(built, request.reference, request.stop);
}

Environment LocalImages::proxy_variables() const { return docker::proxy_variables(); }

std::string LocalImages::commit(const std::string& container_id, const CommitRequest& request) {
  const Containers containers{store_};
  auto record = containers.require(container_id);
  const auto pins = Layers{store_}.pin(record.layers);
  const auto copy = [&](const fs::path& layer) {
    store_.run_helper({{.copies = {{containers.files_of(container_id), "", layer}}}});
  };
  const auto pin = Layers{store_}.obtain(record.layers.emplace_back(random_hex(32)), copy, {});
  return add(derive_image_config(require(record.container.image), record.layers, request),
             new_tag_key(request.reference));
}

std::uint64_t LocalImages::checkpoint(const std::string& container_id, const CommitRequest& request) {
  const auto record = Containers{store_}.require(container_id);
  return RootCheckpoints{store_}.add(record, require(record.container.image), request);
}

void LocalImages::remove_checkpoints(const std::vector<std::string>& references) {
  for (const auto& reference : references) RootCheckpoints{store_}.release(reference);
  remove_unused_layers();
}

// The archive is written through an overlay, so that it follows the image's links and replaces its folders.
std::string LocalImages::add_files(const std::string& base, const Source& tar, const std::string& reference,
                                   const EventHandler& /*emit*/) {
  const Layers layers{store_};
  const auto config = require(base);
  const auto pins = layers.pin(config.layers);
  const auto write = [&](const fs::path& layer) {
    const TempFolder scratch{store_, random_hex(8)};
    const auto root = scratch.path() / "rootfs";
    for (const auto& folder : {root, scratch.path() / "work"}) fs::create_directory(folder);
    const auto overlay =
        overlay_of_layers(root, layers.as_lowers(config.layers), layer, scratch.path() / "work", true);
    store_.run_helper(
        {.job = {.overlays = {overlay}, .unpack_into = root},
         .entries = [&](const layer::Receiver& add) { read_layer(tar, add, Whiteouts::are_files); }});
  };
  auto stack = config.layers;
  const auto pin = layers.obtain(stack.emplace_back(random_hex(32)), write, {});
  return add(derive_image_config(config, stack, {}), new_tag_key(reference));
}

// An image that came from another engine follows it, so that a rebuild there is never missed.
Image LocalImages::obtain(const WantedImage& wanted, const EventHandler& emit, const std::stop_token& stop) {
  const auto& reference = wanted.reference;
  const auto architecture = provision::architecture_of(wanted.platform);
  if (!architecture.empty()) provision::require_server(architecture);
  store_.provide();
  if (!id_spelled(reference).empty() || is_checkpoint(reference))
    return require_image(require(reference).image, reference, architecture, {});
  auto image = find(reference);

  const auto suits = [&] { return image && image->suits(architecture); };
  const auto foreign_id = read_tags()[tag_key(reference)].foreign_id;
  if (wanted.pull != PullPolicy::always && (!image || !foreign_id.empty())) {
    if (const auto foreign = others_.find(reference); foreign && (!image || foreign->id != foreign_id)) {
      emit(EventLevel::progress, "taking " + reference + " from Docker or Podman");
      image = find(take(*foreign, reference, stop));
    }
  }
  if (wanted.pull == PullPolicy::always || (!suits() && wanted.pull != PullPolicy::never)) {
    const auto pulled = pull(store_, parse_reference(reference),
                             architecture.empty() ? host_architecture() : architecture, emit, stop);
    const bool is_same = image && image->id == pulled.config.image.id;
    image = find(add(pulled.config, reference));
    emit(EventLevel::progress, tag_key(reference) + (is_same ? " is up to date" : " is pulled"));
  }
  return require_image(std::move(image), reference, architecture, "sandboxctl image pull");
}

}  // namespace sandboxctl::backend::local
