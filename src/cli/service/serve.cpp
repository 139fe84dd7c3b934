#include "../../serve/serve.h"

#include <unistd.h>

#include "interrupts.h"
#include "service/verbs.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

// A log may be read by others, so only a terminal gets the operator's key.
void print_access(const Console& console, const serve::Access& access) {
  std::string lines;
  for (const auto& [name, value] : access.variables) {
    lines += console.json ? (lines.empty() ? "" : ",") + json_quote(name) + ":" + json_quote(value)
                          : "export " + name + "=" + shell_quote(value) + "\n";
  }
  Console::write(Stream::out, console.json ? "{" + lines + "}\n" : lines);
  const auto key_file = (access.folder / "operator.key").string();
  console.emit(EventLevel::progress,
               ::isatty(STDERR_FILENO) == 1
                   ? "the page is at " + access.page_url + "#key=" + access.operator_key
                   : "the page is at " + access.page_url + ", and its key is in " + key_file);
}

// SPEC is a file like that of --file, so it must be read before the flags that override it.
std::vector<Flag> deferred(std::vector<Flag> flags, std::vector<std::function<void()>>& settings) {
  for (auto& flag : flags) {
    flag.set = [&settings, name = flag.names, set = std::move(flag.set)](const std::string& value) {
      settings.emplace_back([=] {
        try {
          set(value);
        } catch (const Error& error) {
          fail(error.code(), name.substr(name.rfind(',') + 1) + ": " + error.what(), error.hint());
        }
      });
    };
  }
  return flags;
}

struct ServeArguments {
  serve::Options options;
  std::vector<std::function<void()>> settings;
};

std::vector<Flag> server_flags(serve::Options& options) {
  return {{"--listen", "[ADDRESS:]PORT", "Default: 127.0.0.1, at the last port or a free one",
           store(options.listen, not_empty)},
          {"--domain", "DOMAIN", "A sandbox's port is at PORT-ID.DOMAIN (default: localhost)",
           store(options.domain, not_empty)},
          {"--tls-cert", "FILE", "A certificate for *.DOMAIN, with its chain",
           store(options.tls_certificate, not_empty)},
          {"--tls-key", "FILE", "That certificate's key", store(options.tls_key, not_empty)},
          {"--dir", "DIR", "Keeps the keys and the records (default: serve in the state folder)",
           store(options.folder, not_empty)},
          {"--key", "NAME[=QUOTA]", "A key that sees only its own sandboxes (default: default=100)",
           append(options.keys)},
          {"--allow-image", "NAME[=IMAGE]", "Offer an image as a template, and as the base of builds",
           append(options.images)},
          {"--allow-mount", "NAME=HOST[:GUEST][:MODE]", "Offer a folder as a volume", append(options.mounts)},
          {"--allow-builds", "", "Let clients build templates; needs --sudo or --root",
           turn_on(options.allows_builds)}};
}

}  // namespace

Verb serve_verb() {
  const auto arguments = std::make_shared<ServeArguments>();
  std::vector<std::string> keys;
  for (const auto& field : spec_fields()) keys.push_back(field.key);
  for (const auto* unfit : {"name", "init", "publish", "idle_timeout", "compose", "service", "profiles",
                            "devcontainer", "variables", "skipped_keys"})
    std::erase(keys, unfit);
  const auto of_spec = spec_flags(arguments->options.spec, keys);
  auto flags = server_flags(arguments->options);
  std::ranges::move(deferred(of_spec, arguments->settings), std::back_inserter(flags));
  return {.name = "serve",
          .summary = "Serve sandboxes over E2B's API, with a page to watch and review them",
          .examples = {"sandboxctl serve --sudo",
                       "sandboxctl serve sandbox.yaml --key bots=20 --allow-mount app=."},
          .operands = {{"SPEC", "A sandbox.yaml with the template 'base', and the most that a client gets",
                        Operand::Count::optional}},
          .flags = std::move(flags),
          .run = [arguments, load = of_spec.front().set](const Context& context, auto& files) {
            if (!files.empty()) load(not_empty(files.front()));
            for (const auto& set : arguments->settings) set();
            const Interrupts interrupts;
            try {
              serve::run(context.manager(), arguments->options,
                         std::bind_front(print_access, context.console), interrupts.token());
            } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): a signal is how a server ends
            }
            return 0;
          }};
}

}  // namespace sandboxctl::cli
