#include <algorithm>

#include "interrupts.h"
#include "service/verbs.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

std::vector<Finding> examine(const Context& context, const DoctorOptions& options) {
  try {
    return context.manager().doctor(options);
  } catch (const UsageError& error) {
    // The engine's address or context is wrong.
    return {{"engine", Verdict::failed, error.what(), error.hint()}};
  }
}

int doctor(const Context& context, const std::string& image, const Spec& spec) {
  const Interrupts interrupts;
  const auto findings = examine(context, {image, spec.policy, spec.providers, interrupts.token()});
  std::vector<std::vector<std::string>> rows;
  for (const auto& one : findings) {
    rows.push_back({std::string{to_string(one.verdict)}, one.check, one.detail});
    if (!one.remedy.empty()) rows.push_back({"", "", "hint: " + one.remedy});
  }
  if (context.console.json) {
    Console::print_line(to_json(findings));
  } else {
    Console::print_table(rows);
  }
  return std::ranges::count(findings, Verdict::failed, &Finding::verdict) > 0 ? 1 : 0;
}

}  // namespace

Verb doctor_verb() {
  const auto image = std::make_shared<std::string>();
  const auto spec = std::make_shared<Spec>();
  auto flags = spec_flags(*spec, {"policy", "providers"});
  flags.push_back({"--image", "REF", "For the trial starts (default: an empty one, made for the purpose)",
                   store(*image)});
  return {.name = "doctor",
          .summary = "Check this machine and its engine, and say how to mend what fails",
          .examples = {"sandboxctl doctor", "sandboxctl doctor --policy policy.yaml",
                       "sandboxctl doctor --engine ssh://builder --image ubuntu:24.04"},
          .flags = std::move(flags),
          .run = [image, spec](const Context& context, auto&) { return doctor(context, *image, *spec); }};
}

}  // namespace sandboxctl::cli
