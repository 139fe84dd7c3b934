#include <algorithm>

#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

std::string short_id(const StoredImage& image) { return image.id.substr(image.id.find(':') + 1, 12); }

void print_image_table(const std::vector<StoredImage>& images) {
  std::vector<std::vector<std::string>> rows{{"IMAGE", "ID", "PLATFORM", "SIZE"}};
  for (const auto& image : images) {
    rows.push_back({image.reference.empty() ? "-" : image.reference, short_id(image),
                    "linux/" + image.architecture, format_size(image.bytes)});
  }
  Console::print_table(rows);
}

void act_on_images(const Manager& manager, const std::string& action, const std::vector<std::string>& names,
                   const std::string& platform, const std::function<void(const StoredImage&)>& on_image) {
  if (action != "pull" && !platform.empty())
    fail(ErrorCode::invalid_argument, "only 'image pull' takes --platform", "leave it out");
  const Interrupts interrupts;
  if ((action == "ls" || action == "gc") && names.empty()) {
    std::ranges::for_each(action == "ls" ? manager.images() : manager.gc_images(), on_image);
  } else if (action == "import" && (names.size() == 1 || names.size() == 2)) {
    std::ranges::for_each(
        manager.import_images(names.front(), names.size() == 2 ? names.back() : "", interrupts.token()),
        on_image);
  } else if ((action == "pull" || action == "rm") && !names.empty()) {
    for (const auto& name : names)
      on_image(action == "rm" ? manager.remove_image(name)
                              : manager.pull_image(name, platform, interrupts.token()));
  } else {
    fail(ErrorCode::invalid_argument,
         "image takes 'pull REF...', 'import FILE [REF]', 'ls', 'rm REF...' or 'gc'",
         "see: sandboxctl image --help");
  }
}

// Each name is printed at once, so that a later failure does not hide what has been done.
int image(const Context& context, const std::vector<std::string>& words, const std::string& platform) {
  const bool is_listing = words.front() == "ls";
  std::vector<StoredImage> images;
  act_on_images(context.manager(), words.front(), {words.begin() + 1, words.end()}, platform,
                [&](const StoredImage& one) {
                  images.push_back(one);
                  if (!context.console.json && !is_listing)
                    Console::print_line(one.reference.empty() ? short_id(one) : one.reference);
                });
  if (context.console.json) {
    Console::print_line(to_json(images));
  } else if (is_listing) {
    print_image_table(images);
  }
  return 0;
}

}  // namespace

Verb image_verb() {
  const auto platform = std::make_shared<std::string>();
  return {
      .name = "image",
      .summary = "Pull, import, list and remove the images of the local engine",
      .examples = {"sandboxctl image pull ubuntu:24.04", "docker save my-app | sandboxctl image import -",
                   "sandboxctl image ls", "sandboxctl image rm ubuntu:24.04"},
      .operands = {{"ACTION",
                    "pull, import, ls, rm, or gc, which removes the images that have no name and the caches",
                    Operand::Count::one,
                    {"pull", "import", "ls", "rm", "gc"}},
                   {"REF", "The images. For import, a file or -, and then any name to give its image",
                    Operand::Count::any}},
      .flags = {{"--platform", "PLATFORM", "Pull this variant, such as linux/arm64", store(*platform)}},
      .run = [platform](const Context& context, auto& words) { return image(context, words, *platform); }};
}

}  // namespace sandboxctl::cli
