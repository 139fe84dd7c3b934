#include "verb.h"

namespace sandboxctl::cli {
namespace {

struct GcFlags {
  PruneOptions prune;
  GcOptions gc;
  bool images = false;
};

// An empty path would choose all saved work.
std::filesystem::path parse_gc_folder(const std::string& text) {
  if (text.empty()) fail(ErrorCode::invalid_argument, "the path is empty", "write . for this folder");
  return text;
}

int gc(const Context& context, const GcFlags& options) {
  if (!options.images && !options.prune.from.empty()) {
    fail(ErrorCode::invalid_argument, "--from chooses among images", "add --images");
  }
  const auto manager = context.manager();
  auto choice = options.gc;
  choice.dry_run = options.prune.dry_run;
  const auto leftovers = manager.gc(choice);
  const auto pruned = options.images ? manager.prune_images(options.prune) : std::vector<CachedImage>{};
  if (context.console.json) {
    Console::print_line(to_json(leftovers, pruned));
    return 0;
  }
  for (const auto& one : leftovers) {
    const auto* gap = one.container.empty() || one.files.empty() ? "" : "  ";
    Console::print_line(printable(one.container + gap + one.files.string() +
                                  (one.saved.empty() ? "" : "  the saved work of " + one.saved)));
  }
  for (const auto& image : pruned) {
    Console::print_line(printable(image.reference + (image.from.empty() ? "" : "  from " + image.from)));
  }
  if (leftovers.empty() && pruned.empty())
    context.console.emit(EventLevel::progress, "there is nothing to remove");
  return 0;
}

}  // namespace

Verb gc_verb() {
  const auto options = std::make_shared<GcFlags>();
  return {.name = "gc",
          .summary = "Remove what dead owners left, and print it",
          .examples = {"sandboxctl gc --dry-run", "sandboxctl gc --images",
                       "sandboxctl gc --saved --older-than 7d"},
          .flags = {{"--images", "", "Also the prepared and built images that no sandbox uses",
                     turn_on(options->images)},
                    {"--from", "REF", "Only those that were prepared from this image",
                     store(options->prune.from)},
                    {"--saved", "", "Also drop the work of saved sandboxes", turn_on(options->gc.saved)},
                    {"--older-than", "DURATION", "Only work that was saved this long ago",
                     store(options->gc.older_than, parse_duration)},
                    {"--folder", "DIR", "Only work on this folder, or on folders in it",
                     store(options->gc.folder, parse_gc_folder)},
                    {"-n,--dry-run", "", "List, but remove nothing", turn_on(options->prune.dry_run)}},
          .run = [options](const Context& context, auto&) { return gc(context, *options); }};
}

}  // namespace sandboxctl::cli
