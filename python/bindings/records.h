#pragma once

#include <array>
#include <string_view>
#include <tuple>

#include <sandboxctl/sandboxctl.h>

// The names that Python has for the members of each struct and enum.
namespace sandboxctl::python {

template <typename T>
struct Record;

// The binding must name every member, so one that is added to the C++ API fails the build until Python has
// it.
#define RECORD(Type, ...)                                   \
  template <>                                               \
  struct Record<Type> {                                     \
    static constexpr auto type_name = #Type;                \
    static constexpr std::string_view names = #__VA_ARGS__; \
    static auto members(auto& value) {                      \
      auto& [__VA_ARGS__] = value;                          \
      return std::tie(__VA_ARGS__);                         \
    }                                                       \
  }

RECORD(ApplyOptions, select, force, dry_run, undo);
RECORD(AgentOptions, agent, spec, allows_public_hosts, prompt, model, arguments, continues);
RECORD(AgentStatistics, label, job, agent, model, trials, left_out, pending, reward, tasks, pass_at, errors,
       usage);
RECORD(AllowOptions, protocol, methods, paths);
RECORD(AuditEntry, time, event, subject, rule, reason, command, input_tokens, output_tokens);
RECORD(AuditOptions, denied_only, follow, stop);
RECORD(BridgeLink, url, token_file);
RECORD(BridgeOptions, catalog, jobs, folder, callers, port);
RECORD(CachedImage, reference, base);
RECORD(StoredImage, reference, id, architecture, bytes);
RECORD(CatalogTask, name, digest, folder);
RECORD(Change, path, kind, old_mode, new_mode, conflict, binary, added_lines, removed_lines, patch,
       renamed_from, renamed_to);
RECORD(CheckpointInfo, label, created, bytes, workspace, automatic);
RECORD(CheckpointOptions, workspace);
RECORD(Comparison, baseline, other, difference, p_value, wins, losses, ties, changed_tasks);
RECORD(CommandOptions, timeout, session, user, cwd, env, input, input_fd, on_output, max_output, terminal,
       sensitive, stop, detachable);
RECORD(CopyOptions, follow_link, max_size, on_progress, stop);
RECORD(Decision, allowed, rule, reason);
RECORD(Diff, root, changes, ignored);
RECORD(DiffOptions, select, detail, since);
RECORD(Distribution, id, version, like);
RECORD(DoctorOptions, image, policy, providers, stop);
RECORD(EarlierRun, sandbox, has_conversation);
RECORD(EpisodeOptions, task, terms, timeout_multiplier, logs, stop);
RECORD(Estimate, mean, count, low, high);
RECORD(EvalOptions, execution, tasks, only, exclude, candidate, oracle, attempts, retries, concurrency,
       timeout_multiplier, jobs, job_name, terms, bridge, on_trial, stop, agents, models, command, max_tokens,
       max_cost, limit, shard);
RECORD(EvalTerms, verifier, policy, variables, quotas, images, pull, runtime, network, allow_hosts, registry,
       prices, runtime_image);
RECORD(FetchedRef, repository, ref, commit);
RECORD(FileInfo, name, type, size, mode, uid, gid, modified, target);
RECORD(FileOptions, user, mode, recursive, max_size, trust_links);
RECORD(Finding, check, verdict, detail, remedy);
RECORD(ForkOptions, durable, stop, checkpoint, name);
RECORD(Gap, offset, size);
RECORD(GcOptions, dry_run, saved, older_than, folder);
RECORD(IgnoredPath, path, files, bytes, by_agent);
RECORD(JobResult, folder, execution, trials, mean);
RECORD(Leftover, container, files, saved);
RECORD(ManagerOptions, engine, state_dir, on_event, engine_timeout, program);
RECORD(MergeOptions, branch);
RECORD(MergeResult, fetched, merged, applied);
RECORD(Mount, host, guest, mode);
RECORD(Policy, text, file);
RECORD(PoolInfo, id, image, size, ready, detached, problem);
RECORD(PoolOptions, size, max_wait, detached, program, stop);
RECORD(Port, guest, local);
RECORD(Price, input, output, cached_input, cache_write);
RECORD(ProcessInfo, id, command, result, has_terminal, is_attached);
RECORD(ProcessOptions, timeout, user, cwd, env, terminal, sensitive);
RECORD(ProcessOutput, data, offset, finished);
RECORD(PruneOptions, base, dry_run);
RECORD(Quotas, cpus, memory, pids, disk, time, output);
RECORD(Result, outcome, exit_code, stdout_bytes, stderr_bytes, truncated, shell_restarted, out_of_memory,
       duration_ms, stdout_gap, stderr_gap, state_lost, background_output);
RECORD(RollbackResult, label, undo, changed_on_host, not_covered);
RECORD(SandboxSummary, name, image, state, container_id, network, created, labels, privileges, runtime,
       gateway, folders, saved_work, saved_bytes);
RECORD(SavedWork, patch, root, bundles);
RECORD(Selection, paths, all, max_size);
RECORD(ServiceInfo, name, image, state, container_id, ports);
RECORD(Skill, name, description, path);
RECORD(Spec, image, build, name, mounts, workdir, env, labels, init, network, policy, providers, bridge,
       publish, route, pull, platform, run_entrypoint, packages, tools, sudo, root, cap_add, runtime, cpus,
       memory, pids, shm_size, ttl, idle_timeout, durable, start_timeout, source_files, stray_paths,
       pull_secrets, node_selector, tolerations, discard_work, plain_env, allow_hosts, show_secrets,
       model_policy, build_args, build_target, build_secrets, registry, compose, service, profiles,
       devcontainer, variables, skipped_keys, trusted_keys);
RECORD(Statistics, reward, agents, comparisons);
RECORD(StepResult, name, rewards, error_type, error, verifier);
RECORD(StopOptions, force);
RECORD(TaskCheck, name, error, hint);
RECORD(TerminalSize, rows, columns);
RECORD(Tool, name, description, usage, needs, packages, install, verify, env_variables, files, setup,
       uninstall, uninstall_packages, source_files);
RECORD(ToolFile, content, destination, permissions);
RECORD(TokenUsage, requests, input_tokens, cached_tokens, output_tokens, cost);
RECORD(TrialResult, task, name, attempt, rewards, reward_valid, error_type, error, verifier, retries,
       duration, steps, agent, model, usage);
RECORD(WaitOptions, timeout, process, stop);

#undef RECORD

// C++ cannot bind the members of a struct that has some in a base.
template <>
struct Record<SandboxInfo> {
  static constexpr auto type_name = "SandboxInfo";
  static constexpr std::string_view names =
      "name, image, state, container_id, network, created, labels, privileges, runtime, gateway, folders, "
      "saved_work, saved_bytes, mounts, ports, route, endpoint, token, warnings, distribution, tools, "
      "image_user, landlock_abi, service, services";
  static auto members(SandboxInfo& info) {
    return std::tuple_cat(Record<SandboxSummary>::members(static_cast<SandboxSummary&>(info)),
                          std::tie(info.mounts, info.ports, info.route, info.endpoint, info.token,
                                   info.warnings, info.distribution, info.tools, info.image_user,
                                   info.landlock_abi, info.service, info.services));
  }
};

/// The strings that are `bytes` in Python. All others are `str`.
inline constexpr std::array<std::string_view, 5> byte_members{"content", "data", "patch", "stderr_bytes",
                                                              "stdout_bytes"};

constexpr std::string_view names_of(ChangeKind /*tag*/) { return "added, modified, deleted"; }
constexpr std::string_view names_of(Detail /*tag*/) { return "names, counts, patch"; }
constexpr std::string_view names_of(EventLevel /*tag*/) { return "debug, detail, bars, progress, warning"; }
constexpr std::string_view names_of(Execution /*tag*/) { return "local, bridge"; }
constexpr std::string_view names_of(FileType /*tag*/) { return "file, directory, symlink, other"; }
constexpr std::string_view names_of(MountMode /*tag*/) { return "cow, rw, ro, copy, auto"; }
constexpr std::string_view names_of(Outcome /*tag*/) {
  return "exited, signaled, timed_out, cancelled, detached";
}
constexpr std::string_view names_of(PullPolicy /*tag*/) { return "missing, always, never"; }
constexpr std::string_view names_of(Route /*tag*/) { return "auto, socket, tunnel, tcp"; }
constexpr std::string_view names_of(Stream /*tag*/) { return "stdout, stderr"; }
constexpr std::string_view names_of(Verdict /*tag*/) { return "ok, warning, failed"; }
constexpr std::string_view names_of(VerifierMode /*tag*/) { return "task, separate"; }

}  // namespace sandboxctl::python
