#include "eval/job/ready_tasks.h"

#include "eval/task/dataset.h"
#include "eval/task/task_file.h"

namespace sandboxctl::eval {
namespace {

void require_approved(const OfferedTask& task, const TaskEnvironment& environment, const EvalTerms& terms) {
  for (const auto& service : environment.services) {
    const auto& image = service.image.reference;
    if (image.empty() ? !task.is_uploaded : terms.images.empty() || matches_any(terms.images, image))
      continue;
    fail(ErrorCode::permission_denied,
         printable("the task " + in_quotes(task.name) +
                   (image.empty() ? " was uploaded, and so may not build an image"
                                  : " names the image " + in_quotes(image) + ", which is not approved")),
         "the approved images are: " + join(terms.images, ", "));
  }
}

[[noreturn]] void fail_with_all(const std::vector<Error>& refusals) {
  constexpr std::size_t max_named = 1000;
  const auto& first = refusals.front();
  if (refusals.size() == 1) fail(first.code(), first.what(), first.hint());
  auto text = std::to_string(refusals.size()) + " tasks are refused:";
  for (std::size_t at = 0; at < std::min(refusals.size(), max_named); ++at)
    text.append("\n  ").append(refusals[at].what()).append("\n    ").append(refusals[at].hint());
  fail(first.code(), text, "correct them, or leave them out with --exclude");
}

}  // namespace

std::vector<ReadyTask> read_tasks(const std::vector<OfferedTask>& offered, const EvalTerms& terms,
                                  bool is_for_oracle) {
  // Tasks with the same policy share its secrets, which may each cost a command.
  std::map<fs::path, std::shared_ptr<TrialPolicy>> policies;
  std::vector<ReadyTask> tasks;
  std::vector<Error> refusals;
  for (const auto& one : offered) {
    auto& policy = policies[one.policy ? one.policy->file : ""];
    if (!policy) policy = std::make_shared<TrialPolicy>(one.policy ? one.policy : terms.policy);
    try {
      auto task = read_task(
          one.folder,
          {policy->variables_for_tasks(one.is_uploaded ? Environment{} : terms.variables), is_for_oracle});
      require_approved(one, task.environment, terms);
      for (const auto& step : task.steps) {
        if (step.verifier_environment) require_approved(one, *step.verifier_environment, terms);
      }
      tasks.push_back({std::move(task), one.digest, policy});
    } catch (const Error& error) {
      refusals.push_back(error);
    }
  }
  if (!refusals.empty()) fail_with_all(refusals);
  return tasks;
}

void require_runnable(const Manager::Context& context, const std::vector<ReadyTask>& tasks,
                      const EvalTerms& terms) {
  auto& backend = *context.backend;
  const auto features = backend.features();
  const bool has_images = backend.images() != nullptr;
  if (has_images && !terms.registry.empty())
    backend.refuse("--registry", "leave it out, since this engine keeps the images that it builds");
  if (terms.quotas.pids != Quotas{}.pids && !features.limits_pids)
    backend.refuse("a quota of pids", "leave it out, and set podPidsLimit on the kubelets");
  for (const auto& ready : tasks) {
    const auto refuse_if = [&](bool is_asked, const std::string& what, const std::string& instead) {
      if (is_asked) backend.refuse(what + " of the task " + in_quotes(ready.task.name), instead);
    };
    const auto check = [&](const TaskEnvironment& environment) {
      for (const auto& service : environment.services) {
        refuse_if(!has_images && service.image.reference.empty() && terms.registry.empty(), "the Dockerfile",
                  "add --registry, or name an image of it as docker_image in task.toml");
      }
    };
    check(ready.task.environment);
    for (const auto& step : ready.task.steps) {
      if (step.verifier_environment) check(*step.verifier_environment);
      refuse_if(!has_images && terms.verifier != VerifierMode::task && !step.verifier_environment &&
                    step.artifacts.empty(),
                "the snapshot for the verifier",
                "name the task's artifacts, or leave the verifier to the task");
    }
  }
}

}  // namespace sandboxctl::eval
