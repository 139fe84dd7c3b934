// This is `sandboxctl-service`, which `sandboxctl` runs in its own place. It has every verb.
#include "program.h"
#include "service/verbs.h"

namespace sandboxctl::cli {

std::vector<Verb> all_verbs() {
  auto verbs = quick_verbs();
  verbs.insert(verbs.begin(), agent_verb());
  verbs.insert(verbs.end(), {serve_verb(), eval_verb(), bridge_verb(), gateway_verb(), refresh_login_verb(),
                             doctor_verb(), completion_verb(), manual_verb()});
  return verbs;
}

}  // namespace sandboxctl::cli

int main(int argc, char** argv) {
  using namespace sandboxctl;
  using namespace sandboxctl::cli;
  return run_program([&](Context& context) {
    context.start_bridge = [](const Manager& manager, const BridgeOptions& options, Spec& spec) {
      auto bridge = std::make_shared<Bridge>(manager.bridge(options));
      spec = bridge->admit(spec);
      return bridge;
    };
    return run_verb_of({argv + 1, argv + argc}, all_verbs(), context);
  });
}
