#include "backend/local/images/manifest.h"

#include "backend/image_config.h"
#include "backend/local/helper.h"
#include "backend/local/images/reference.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utc.h"
#include "wire/json.h"

namespace sandboxctl::backend::local {
namespace {

constexpr auto bad_image = ErrorCode::image_not_found;

[[noreturn]] void refuse_image(const std::string& why) {
  fail(bad_image, why, "use a Linux image in the format of Docker or the OCI");
}

std::string checked_digest(std::string digest) {
  if (digits_of(digest).empty())
    refuse_image(in_quotes(printable(digest.substr(0, 100))) + " is not a SHA-256 digest");
  return digest;
}

// The OCI's annotation is often a bare tag, which names no image.
Descriptor read_descriptor(wire::Fields fields) {
  auto platform = fields.object("platform");
  auto annotations = fields.object("annotations");
  auto name =
      annotations.text("io.containerd.image.name", annotations.text("org.opencontainers.image.ref.name"));
  return {.digest = checked_digest(fields.text("digest")),
          .size = static_cast<std::uint64_t>(fields.integer("size")),
          .platform = platform.has("os") ? platform.text("os") + "/" + platform.text("architecture") : "",
          .name = name.find_first_of(":/") != std::string::npos ? name : ""};
}

void require_few_layers(std::size_t count) {
  if (count <= max_layers) return;
  fail(ErrorCode::limit_exceeded, "the image has over " + std::to_string(max_layers) + " layers",
       "build it with fewer");
}

wire::Json with_layers(wire::Json config, const std::vector<std::string>& layers) {
  config["rootfs"] = {{"type", "layers"}, {"diff_ids", wire::Json::array()}};
  for (const auto& layer : layers) config["rootfs"]["diff_ids"].push_back("sha256:" + layer);
  return config;
}

}  // namespace

Manifest read_manifest(std::string_view text) {
  const auto json = wire::parse_json(text, bad_image);
  wire::Fields fields{json, bad_image};
  if (fields.integer("schemaVersion") != 2) refuse_image("its manifest is not of version 2");
  Manifest manifest;
  for (auto& one : fields.objects("manifests")) manifest.manifests.push_back(read_descriptor(one));
  if (!manifest.manifests.empty()) return manifest;
  manifest.config = read_descriptor(fields.object("config"));
  for (auto& one : fields.objects("layers")) manifest.layers.push_back(read_descriptor(one));
  require_few_layers(manifest.layers.size());
  return manifest;
}

Manifest choose_manifest(Manifest manifest, const std::string& architecture,
                         const std::function<std::string(const Descriptor&)>& fetch) {
  for (int depth = 0; !manifest.manifests.empty(); ++depth) {
    if (depth == 4) refuse_image("its indexes are nested over 4 deep");
    const auto& all = manifest.manifests;
    auto chosen = std::ranges::find(all, "linux/" + architecture, &Descriptor::platform);
    if (chosen == all.end()) chosen = std::ranges::find(all, "", &Descriptor::platform);
    if (chosen == all.end()) {
      std::vector<std::string> platforms;
      for (const auto& one : all) {
        if (one.platform != "unknown/unknown") platforms.push_back(one.platform);
      }
      fail(bad_image,
           "it is not for linux/" + architecture + ", but for " +
               printable(join(platforms, ", ").substr(0, 500)),
           "name one of those with --platform, if this machine can emulate it");
    }
    manifest = read_manifest(fetch(*chosen));
  }
  return manifest;
}

ImageConfig read_image_config(std::string text) {
  const auto json = wire::parse_json(text, bad_image);
  wire::Fields fields{json, bad_image};
  if (fields.text("os") != "linux")
    refuse_image("it is for " + in_quotes(printable(fields.text("os"))) + ", not Linux");
  ImageConfig config{
      describe_image("sha256:" + sha256_hex(text), fields.text("architecture"), fields.object("config"))};
  for (const auto& digest : fields.object("rootfs").texts("diff_ids"))
    config.layers.emplace_back(digits_of(checked_digest(digest)));
  require_few_layers(config.layers.size());
  config.text = std::move(text);
  return config;
}

ImageConfig derive_image_config(const ImageConfig& base, const std::vector<std::string>& layers,
                                const CommitRequest& changes) {
  auto json = with_layers(wire::Json::parse(base.text), layers);
  json.erase("history");
  json["created"] = utc_now();
  auto& settings = json["config"];
  auto env = changes.env;
  env.insert(base.image.env.begin(), base.image.env.end());
  settings["Env"] = wire::Json::array();
  for (const auto& [name, value] : env)
    settings["Env"].push_back(std::string{name}.append("=").append(value));
  for (const auto& [key, value] : changes.labels) settings["Labels"][key] = value;
  if (!changes.user.empty()) settings["User"] = changes.user;
  return read_image_config(wire::dump(json));
}

ImageConfig plain_image_config(const std::vector<std::string>& layers) {
  return read_image_config(
      wire::dump(with_layers({{"os", "linux"}, {"architecture", host_architecture()}}, layers)));
}

void require_digest(const std::string& what, const std::string& digest, const std::string& found) {
  if (digits_of(digest) == found) return;
  fail(bad_image, what + " should have the digest " + digest + ", but has sha256:" + found,
       "it was damaged or altered on its way; get it again, or from elsewhere");
}

}  // namespace sandboxctl::backend::local
