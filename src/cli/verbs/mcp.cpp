#include <unistd.h>

#include <algorithm>

#include "../../mcp/server.h"
#include "final_steps.h"
#include "interrupts.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

struct McpOptions {
  Spec spec;
  mcp::ToolLimits limits;
  bool applies = false;
  /// This names a sandbox that exists, which no flag of the spec can describe any more.
  std::string attached;
  bool has_spec_flag = false;
};

Spec spec_of(const SandboxInfo& info) {
  return {.mounts = info.mounts, .network = info.gateway.empty() ? info.network : "", .tools = info.tools};
}

void check_options(const Context& context, const McpOptions& options) {
  const auto waits = [](const Mount& mount) {
    return mount.mode != MountMode::rw && mount.mode != MountMode::ro;
  };
  if (options.applies && std::ranges::none_of(options.spec.mounts, waits))
    fail(ErrorCode::invalid_argument, "--apply needs a cow or copy mount", "add --mount DIR");
  if (options.limits.max_output < KiB || options.limits.max_output > 16 * MiB)
    fail(ErrorCode::invalid_argument, "--max-output is not between 1KiB and 16MiB", "leave it out for 32KiB");
  if (options.limits.timeout.count() == 0)
    fail(ErrorCode::invalid_argument, "--timeout must be at least 1ms", "leave it out for 2m");
  if (context.console.json)
    fail(ErrorCode::invalid_argument, "mcp has stdout for its client", "leave out --json");
}

int serve_mcp(const Context& context, McpOptions options) {
  if (!options.attached.empty() && options.has_spec_flag)
    fail(ErrorCode::invalid_argument, "a sandbox that exists cannot take the flags of a start",
         "leave out those flags, or its name");
  const Interrupts interrupts;
  std::optional<Sandbox> existing;
  if (!options.attached.empty())
    options.spec = spec_of(existing.emplace(context.manager().attach(options.attached)).info());
  check_options(context, options);
  mcp::Server server{STDIN_FILENO, [](std::string_view line) { Console::write(Stream::out, line); },
                     mcp::instructions_for(options.spec), interrupts.token()};
  try {
    auto sandbox = existing ? std::move(*existing) : context.manager().start(options.spec, server.ended());
    FinalSteps final_steps{context.console, sandbox};
    // Clients end their servers with signals too, so here a signal does not mean that the work is unwanted.
    if (final_steps.attempt([&] { server.serve(sandbox, options.limits); }) && options.applies)
      final_steps.attempt([&] { final_steps.keep_work(); });
    final_steps.finish();
  } catch (const Cancelled&) {
    return interrupts.exit_status().value_or(0);
  }
  return 0;
}

}  // namespace

Verb mcp_verb() {
  const auto options = std::make_shared<McpOptions>();
  auto flags = spec_flags(options->spec);
  for (auto& flag : flags) {
    flag.set = [options, set = std::move(flag.set)](const std::string& value) {
      options->has_spec_flag = true;
      set(value);
    };
  }
  flags.push_back(apply_flag(options->applies));
  flags.push_back({"--timeout", "DURATION", "For a command that names none (default: 2m)",
                   [options](const std::string& text) { options->limits.timeout = parse_duration(text); }});
  flags.push_back({"--max-output", "SIZE", "The most text in one reply (default: 32KiB)",
                   [options](const std::string& text) { options->limits.max_output = parse_size(text); }});
  return {.name = "mcp",
          .summary = "Give a model one sandbox, as an MCP server on stdin and stdout",
          .examples = {"sandboxctl mcp --mount . --network none --apply", "sandboxctl mcp box"},
          .operands = {{"NAME", "Serve this sandbox and leave it running, rather than start one",
                        Operand::Count::optional}},
          .flags = std::move(flags),
          .run = [options](const Context& context, auto& names) {
            if (!names.empty()) options->attached = not_empty(names.front());
            return serve_mcp(context, *options);
          }};
}

}  // namespace sandboxctl::cli
