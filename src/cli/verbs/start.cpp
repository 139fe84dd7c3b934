#include "interrupts.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

int start(const Context& context, Spec spec) {
  spec.durable = true;
  const Interrupts interrupts;
  auto sandbox = context.manager().start(spec, interrupts.token());
  Console::print_line(context.console.json ? to_json(sandbox.info()) : sandbox.name());
  const bool may_publish = !spec.publish.empty() || !spec.compose.empty() || !spec.devcontainer.empty();
  const auto info = may_publish ? sandbox.info() : SandboxInfo{};
  for (const auto port : info.ports)
    context.console.emit(EventLevel::progress, "published " + describe(port));
  for (const auto& service : info.services) {
    for (const auto port : service.ports)
      context.console.emit(EventLevel::progress, "published " + describe(port) + " of " + service.name);
  }
  // Only now: a sandbox whose name nobody got would never be stopped.
  sandbox.detach();
  return 0;
}

}  // namespace

Verb start_verb() {
  const auto spec = std::make_shared<Spec>();
  return {.name = "start",
          .summary = "Start a sandbox, and print its name",
          .examples = {"box=$(sandboxctl start --image ubuntu:24.04 --mount . --network none)"},
          .flags = spec_flags(*spec),
          .run = [spec](const Context& context, auto&) { return start(context, *spec); }};
}

}  // namespace sandboxctl::cli
