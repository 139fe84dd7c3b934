#include "eval/agent/coding_agent.h"

#include "agent/model_policy.h"
#include "agent/program.h"
#include "eval/agent/runtime.h"
#include "lifecycle/image/base_image.h"

namespace sandboxctl::eval {
namespace {

constexpr auto start_path = "/installed-agent/start.bash";

// The loader looks for its libraries where its own image has them, so the copies keep those paths.
constexpr auto copy_libc =
    R"(set -e; mkdir /opt/agents/libc; libc=$(ldd /bin/bash | grep -o '/[^ ]*/libc\.so\.6')
cp -L --parents "$loader" "${libc%/*}"/lib{c,m,dl,gcc_s,pthread,resolv,rt,util}.so.[0-9] /opt/agents/libc)";
constexpr auto link_libc = R"(set -e; shopt -s globstar; cd /opt/agents/libc; for file in **; do
if [[ -d $file ]]; then mkdir -p "/$file"; elif [[ ! -e /$file ]]; then ln -s "$PWD/$file" "/$file"; fi; done)";

class CodingAgent final : public Agent {
 public:
  CodingAgent(const AgentSettings& settings, const AgentChoice& choice)
      : settings_(settings),
        context_(settings.context),
        file_(agent::load_agent(choice.agent)),
        runtime_(settings) {
    name = file_.name;
    model = choice.model;
    digest = "sha256:" + file_.digest;
    version = file_.program && !file_.program->version.empty() ? file_.program->version : digest;
    needs_model = true;
    if (settings.is_for_bridge || TrialPolicy{settings.terms.policy}.model()) return;
    const TrialPolicy of_login{agent::find_model_policy(file_, model)};
    of_login.refuse_exposure({.env = settings.terms.variables});
    login = of_login.model();
  }

  void prepare(const std::stop_token& stop) override {
    if (const auto& program = file_.program) {
      const auto mount = agent::mount_of_pinned_program(*program, context_->backend->info().architecture,
                                                        context_->emit, stop);
      loader_ = agent::loader_of(*program, mount);
      runtime_.add(mount);
    }
    if (!file_.installation) return;
    const auto tool = *file_.installation;
    const auto install = [&](group::ServiceContainer& builder) {
      builder.attach().install_tool(tool, builder.stop);
      if (file_.program || !builder.attach().list(runtime_folder).empty()) return;
      fail(ErrorCode::install_failed, name + " has installed nothing below " + runtime_folder,
           "have its 'install_commands' put it there, since a task gets only that folder");
    };
    runtime_.add({name, lifecycle::installation_recipe({.tools = {tool}}), install}, stop);
  }

  [[nodiscard]] std::vector<Mount> mounts() const override { return runtime_.mounts(); }

  void install(group::ServiceContainer& container, const std::string& /*user*/) const override {
    runtime_.complete(container);
    container.write(start_path, agent::start_script(file_));
  }

  void require_runtime(group::ServiceContainer& container, const std::string& user) const override {
    const auto has_loader = [&] {
      return container.run({"bash", "-c", "[[ -e $0 ]]", loader_}, {.user = user}).ok();
    };
    if (loader_.empty() || has_loader()) return;
    add_libc(container);
    if (!has_loader())
      throw Failure{Fault::runtime, name + " cannot run in this image, which lacks " + loader_};
  }

  // A task's user may have no home, and an agent keeps its settings there.
  void solve(const TrialContext& trial, group::ServiceContainer& container,
             const TaskEnvironment& environment, const Step& step) const override {
    container.write(prompt_path, step.instruction);
    auto phase = step.agent;
    phase.env = trial.policy.variables_for_model(model_under(trial.policy).value_or(policy::Inference{}));
    phase.env.insert(file_.env.begin(), file_.env.end());
    phase.env.insert(environment.hints.begin(), environment.hints.end());
    run_to_success(trial, container, std::move(phase),
                   std::string{"[[ -w $HOME ]] || export HOME=$(mktemp -d); bash "} + start_path +
                       " headless \"$(<" + prompt_path + ")\" " + shell_quote(model) + " '' </dev/null");
  }

 private:
  // Only an image with another C library needs this, so most jobs never need the runtime image.
  void add_libc(group::ServiceContainer& container) const {
    const auto line = "loader=" + shell_quote(loader_) + "; " + copy_libc;
    Runtime libc{settings_};
    libc.add({.name = "the C library of " + name,
              .key = line,
              .install = [&](group::ServiceContainer& builder) { run_install_line(builder, line); },
              .takes_python = false},
             container.stop);
    libc.copy_to(container);
    container.run({"bash", "-c", link_libc}, {.user = "0"});
  }

  AgentSettings settings_;
  std::shared_ptr<const Manager::Context> context_;
  agent::Agent file_;
  Runtime runtime_;
  std::string loader_;
};

}  // namespace

std::unique_ptr<Agent> make_coding_agent(const AgentSettings& settings, const AgentChoice& choice) {
  return std::make_unique<CodingAgent>(settings, choice);
}

}  // namespace sandboxctl::eval
