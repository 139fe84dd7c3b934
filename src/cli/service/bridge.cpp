#include "interrupts.h"
#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

void print_catalog(const Console& console, const std::vector<CatalogTask>& tasks) {
  if (console.json) return Console::print_line(to_json(tasks));
  Console::print_line("tasks:");
  for (const auto& task : tasks)
    Console::print_line("  - {path: " + json_quote(proximate(task.folder).string()) +
                        ", digest: " + json_quote(task.digest) + "}");
}

void serve_bridge(const Context& context, BridgeOptions options) {
  if (options.folder.empty())
    fail(ErrorCode::invalid_argument, "a bridge needs a folder for its tokens and its queue",
         "give --dir DIR, outside all mounts");
  if (options.jobs.empty()) options.jobs = options.folder / "jobs";
  if (options.callers.empty()) options.callers = BridgeOptions{}.callers;
  const Interrupts interrupts;
  const auto bridge = context.manager().bridge(options);
  const auto url = bridge.link().url;
  std::string tokens;
  for (const auto& caller : options.callers) {
    const auto file = bridge.link(caller).token_file.string();
    tokens.append(tokens.empty() ? "" : ",").append(json_quote(caller)).append(":").append(json_quote(file));
    context.console.emit(EventLevel::progress,
                         std::string{"the token of "}.append(caller).append(" is in ").append(file));
  }
  Console::print_line(
      context.console.json ? R"({"url":)" + json_quote(url) + R"(,"token_files":{)" + tokens + "}}" : url);
  while (!interrupts.wait_for(std::chrono::hours{24})) continue;
}

}  // namespace

Verb bridge_verb() {
  const auto options = std::make_shared<BridgeOptions>(BridgeOptions{.jobs = {}, .callers = {}});
  return {
      .name = "bridge",
      .summary = "Serve evaluations to sandboxes, which never get the engine",
      .examples = {"sandboxctl bridge catalog tasks/ >catalog.yaml",
                   "sandboxctl bridge serve catalog.yaml --dir ~/bridge --caller one --caller two"},
      .operands = {{"ACTION",
                    "serve, or catalog to check one and print its digests",
                    Operand::Count::one,
                    {"serve", "catalog"}},
                   {"CATALOG", "A catalog file, or a folder of tasks"}},
      .flags = {{"--dir", "DIR", "Keeps the tokens and the queue, across restarts", store(options->folder)},
                {"--jobs", "DIR", "Gets the results and the audit log (default: DIR/jobs)",
                 store(options->jobs)},
                {"--caller", "NAME", "Gets a token, and sees only its own jobs (default: default)",
                 append(options->callers)},
                {"--port", "PORT", "On 127.0.0.1 (default: the last one, or a free one)",
                 [options](const std::string& text) { options->port = parse_port(text).guest; }}},
      .run = [options](const Context& context, auto& words) {
        options->catalog = words[1];
        if (words[0] == "serve") {
          serve_bridge(context, *options);
        } else if (words[0] == "catalog") {
          print_catalog(context.console, read_catalog(options->catalog));
        } else {
          fail(ErrorCode::invalid_argument, "bridge takes 'serve CATALOG' or 'catalog CATALOG'",
               "see: sandboxctl bridge --help");
        }
        return 0;
      }};
}

}  // namespace sandboxctl::cli
