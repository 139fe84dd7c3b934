#include "verb.h"

#include <algorithm>
#include <charconv>
#include <ctime>

namespace sandboxctl::cli {

Manager Context::manager() const {
  const auto emit = [console = console](EventLevel level, std::string_view message) {
    console.emit(level, message);
  };
  return Manager{{.engine = engine,
                  .on_event = emit,
                  .engine_timeout = engine_timeout,
                  .program = std::filesystem::read_symlink("/proc/self/exe")}};
}

std::vector<Flag> common_flags(Context& context) {
  auto& console = context.console;
  return {{"--engine", "URL",
           "local, unix://PATH, tcp://HOST, ssh://HOST or k8s://[CONTEXT][/NAMESPACE] (default: docker's, "
           "else local)",
           store(context.engine)},
          {"--engine-timeout", "DURATION", "How long the engine may be silent in a call (default: 2m)",
           [&context](const std::string& text) { context.engine_timeout = parse_duration(text); }},
          {"--json", "", "Print the result, or the error, as JSON", turn_on(console.json)},
          {"-v,--verbose", "", "Tell each step and its time", turn_on(console.verbose)},
          {"-q,--quiet", "", "Tell nothing but errors", turn_on(console.quiet)}};
}

std::vector<Verb> quick_verbs() {
  return {
      start_verb(),       run_verb(),      shell_verb(),   exec_verb(),     ps_verb(),      attach_verb(),
      stop_verb(),        ls_verb(),       inspect_verb(), logs_verb(),     diff_verb(),    apply_verb(),
      fetch_verb(),       merge_verb(),    export_verb(),  cp_verb(),       forward_verb(), checkpoint_verb(),
      checkpoints_verb(), rollback_verb(), fork_verb(),    snapshot_verb(), pause_verb(),   resume_verb(),
      extend_verb(),      prepare_verb(),  image_verb(),   pool_verb(),     tool_verb(),    audit_verb(),
      allow_verb(),       deny_verb(),     policy_verb(),  mcp_verb(),      gc_verb(),      version_verb()};
}

std::string not_empty(const std::string& text) {
  if (text.empty())
    fail(ErrorCode::invalid_argument, "a value is empty",
         "leave it out, or check the variable that it came from");
  return text;
}

Setter append(std::vector<std::string>& target) {
  return [&target](const std::string& value) { target.push_back(value); };
}

Setter turn_on(bool& target) {
  return [&target](const std::string&) { target = true; };
}

std::size_t count_or_zero(std::string_view text) {
  std::size_t count = 0;
  return std::from_chars(text.begin(), text.end(), count).ptr == text.end() ? count : 0;
}

std::string optional_operand(const std::vector<std::string>& operands) {
  return operands.size() > 1 ? not_empty(operands[1]) : "";
}

std::string describe_age(std::int64_t created) {
  const auto seconds = std::max<std::int64_t>(std::time(nullptr) - created, 0);
  if (seconds < 120) return std::to_string(seconds) + "s";
  if (seconds < 7200) return std::to_string(seconds / 60) + "m";
  return std::to_string(seconds / 3600) + "h";
}

Flag service_flag(std::string& service) {
  return {"--service", "NAME", "Do this for one of its Compose services", store(service)};
}

Sandbox attach_service(const Context& context, const std::string& name, const std::string& service) {
  auto sandbox = context.manager().attach(name);
  if (service.empty()) return sandbox;
  return sandbox.service(service);
}

Operand sandbox_operand(Operand::Count count) { return {"NAME", "The sandbox", count}; }

std::string describe(const std::vector<std::string>& words) {
  std::string text;
  for (const auto& word : words) text += (text.empty() ? "" : ",") + word;
  return text;
}

std::string describe_network(const SandboxSummary& sandbox) {
  if (sandbox.gateway.empty()) return sandbox.network;
  return sandbox.gateway == "running" ? "policy" : "none (gateway stopped)";
}

std::string describe(Port port) {
  return "127.0.0.1:" + std::to_string(port.local) + " -> " + std::to_string(port.guest);
}

}  // namespace sandboxctl::cli
