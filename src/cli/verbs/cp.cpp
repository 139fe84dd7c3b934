#include "interrupts.h"
#include "progress_bar.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

struct End {
  /// Empty for the host.
  std::string sandbox;
  std::string path;
};

// As in `docker cp`: a slash before the first colon makes it the host's, and a sandbox's counts from its
// root.
End parse_end(const std::string& text) {
  const auto colon = text.find(':');
  if (text == "-")
    fail(ErrorCode::unsupported, "cp takes no archive on stdin or stdout", "run tar with 'exec -i'");
  if (colon == std::string::npos || text.find('/') < colon || text.starts_with('.')) return {"", text};
  const auto path = text.substr(colon + 1);
  return {text.substr(0, colon), path.starts_with('/') || (path + "/").starts_with("~/") ? path : "/" + path};
}

int copy(const Context& context, const std::vector<std::string>& operands, CopyOptions options) {
  const auto from = parse_end(operands[0]);
  const auto to = parse_end(operands[1]);
  if (from.sandbox.empty() == to.sandbox.empty()) {
    fail(ErrorCode::invalid_argument, "exactly one side must be in a sandbox",
         "write that side as NAME:PATH, and start a host path that has a colon with ./");
  }
  const Interrupts interrupts;
  options.stop = interrupts.token();
  {
    ProgressBar bar;
    if (ProgressBar::suits(context.console)) options.on_progress = std::bind_front(&ProgressBar::show, &bar);
    if (from.sandbox.empty()) {
      context.manager().attach(to.sandbox).copy_in(from.path, to.path, options);
    } else {
      context.manager().attach(from.sandbox).copy_out(from.path, to.path, options);
    }
  }
  if (context.console.json) {
    Console::print_line(R"({"source":)" + json_quote(operands[0]) + R"(,"destination":)" +
                        json_quote(operands[1]) + "}");
  }
  return 0;
}

}  // namespace

Verb cp_verb() {
  const auto options = std::make_shared<CopyOptions>();
  return {
      .name = "cp",
      .summary = "Copy a file or folder into or out of a sandbox, as docker cp does",
      .examples = {"sandboxctl cp data.csv box:/workspace/", "sandboxctl cp box:/workspace/build/. ./build"},
      .operands = {{"SRC", "A path on the host, or NAME:PATH"}, {"DST", "The same, on the other side"}},
      .flags = {{"-L,--follow-link", "", "If SRC is a link, copy what it leads to",
                 turn_on(options->follow_link)},
                {"--max-size", "SIZE", "The most to take out of the sandbox (default: 16GiB)",
                 [options](const std::string& size) { options->max_size = parse_size(size); }}},
      .run = [options](const Context& context, auto& operands) { return copy(context, operands, *options); }};
}

}  // namespace sandboxctl::cli
