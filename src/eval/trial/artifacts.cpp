#include "eval/trial/artifacts.h"

#include "wire/json.h"

namespace sandboxctl::eval {

Artifacts::Artifacts(const TrialContext& trial, const Step& step, fs::path folder)
    : trial_(trial), step_(step), folder_(std::move(folder)), allowance_(trial.allowance()) {
  const auto is_usual = [](const Artifact& one) {
    return one.service == main_service && fs::path{one.source} / "" == fs::path{artifact_logs} / "";
  };
  if (std::ranges::none_of(step.artifacts, is_usual))
    items_.push_back({{.source = artifact_logs, .destination = std::string{artifact_logs}.substr(1)}});
  for (const auto& artifact : step.artifacts) items_.push_back({artifact});
}

void Artifacts::collect(TaskGroup& group, bool stops_main) {
  collect_from(group, true);
  if (group.containers().size() > 1) {
    if (stops_main) group.main().stop_container();
    collect_from(group, false);
  }
  auto manifest = wire::Json::array();
  for (const auto& [artifact, status, is_folder] : items_) {
    manifest.push_back(
        {{"source", artifact.source},
         {"destination", "artifacts/" + artifact.destination},
         {"type", is_folder ? "directory" : "file"},
         {"status", status},
         {"service", artifact.service == main_service ? wire::Json{} : wire::Json(artifact.service)},
         {"exclude", artifact.exclude}});
  }
  fs::create_directories(folder_);
  write_result_file(folder_ / "manifest.json", wire::dump(manifest));
}

void Artifacts::collect_from(TaskGroup& group, bool is_main) {
  const auto attempt = [&](const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception&) {
      trial_.context->emit(EventLevel::warning, what + ": " + current_failure().what());
    }
  };
  for (const auto& hook : step_.hooks) {
    if ((hook.service == main_service) != is_main) continue;
    attempt("the collect hook " + in_quotes(hook.command), [&] {
      const auto result =
          group.service(hook.service)
              .run({is_main ? "bash" : "sh", "-c", hook.command},
                   {.timeout = trial_.scaled(hook.timeout), .user = hook.user, .max_output = 1 * KiB});
      if (!result.ok())
        throw Failure{Fault::runtime, "status " + std::to_string(result.exit_code) + "\n" +
                                          result.text(Stream::out) + result.text(Stream::err)};
    });
  }
  for (auto& item : items_) {
    if ((item.artifact.service == main_service) == is_main)
      attempt("the artifact " + item.artifact.source, [&] { take(group, item); });
  }
}

// Nothing is written below what an earlier one made, which could hold links.
void Artifacts::take(TaskGroup& group, Taken& item) {
  const auto& artifact = item.artifact;
  const auto overlaps = [&](const Taken& other) {
    return !other.status.empty() && other.status != "skipped" &&
           (workspace::is_within(artifact.destination, other.artifact.destination) ||
            workspace::is_within(other.artifact.destination, artifact.destination));
  };
  item.status = std::ranges::any_of(items_, overlaps) || artifact.destination.starts_with("manifest.json/")
                    ? "skipped"
                    : "failed";
  if (item.status == "skipped") return;
  const auto place = folder_ / artifact.destination;
  item.is_folder =
      download(group.service(artifact.service), artifact.source, place, allowance_, artifact.exclude);
  if (exists(place)) item.status = "ok";
}

void Artifacts::copy_to(group::ServiceContainer& verifier) const {
  for (const auto& [artifact, status, is_folder] : items_) {
    if (status != "ok") continue;
    const auto path = workspace::normal_guest_path(verifier.absolute(artifact.source));
    auto files = list_files(folder_ / artifact.destination);
    for (auto& [entry, source] : files)
      entry.mode = static_cast<mode_t>(symlink_status(source).permissions());
    if (is_folder) {
      verifier.empty_folder(path);
      files.front().entry.mode = 0777;
    }
    verifier.put(path, Bundle{files, trial_.context->state.path()}.stream());
  }
}

}  // namespace sandboxctl::eval
