#pragma once

#include <chrono>
#include <cstddef>

#include <sandboxctl/units.h>

// These limits apply to evaluations and the bridge. docs/reference/limits.md lists them for users.
namespace sandboxctl::eval::limits {

inline constexpr std::size_t task_file_bytes = 1 * MiB;
inline constexpr std::size_t toml_dots = 10'000;
inline constexpr int nesting = 32;
inline constexpr std::size_t steps = 100;
/// This limits the files in a task, in a candidate, or in one download from a container.
inline constexpr std::size_t files = 100'000;
inline constexpr std::size_t reward_bytes = 64 * KiB;
inline constexpr std::size_t attempts = 1000;
inline constexpr std::size_t retries = 100;
inline constexpr std::size_t concurrency = 256;
inline constexpr std::size_t trials = 100'000;
/// This limits the agents of a job, each with its model.
inline constexpr std::size_t agents = 64;
/// These limit the installation of an agent's or a candidate's runtime.
inline constexpr std::chrono::minutes runtime_setup{30};
inline constexpr std::uint64_t runtime_bytes = 16 * GiB;
inline constexpr std::size_t runtime_files = 500'000;
/// Past the first, a trajectory's steps have no text. Past the second, they are left out too.
inline constexpr std::uint64_t trajectory_bytes = 64 * MiB;
inline constexpr std::size_t trajectory_steps = 100'000;
/// A call to the model is recorded if it ends within this time of its agent.
inline constexpr std::chrono::seconds open_model_call{5};
inline constexpr std::size_t tokens = 1'000'000'000'000;
inline constexpr std::size_t forks = 256;
/// These limit the text of one log or message in a report, and of all its trials.
inline constexpr std::size_t reported_text = 32 * KiB, reported_trials = 256 * MiB;

inline constexpr std::size_t archive_entries = 20'000;
inline constexpr std::size_t archive_path_bytes = 1024;
inline constexpr std::size_t request_bytes = 2 * MiB;
inline constexpr std::size_t connections = 256;
inline constexpr std::size_t requests_of_a_caller = 32;
inline constexpr std::chrono::seconds longest_wait{60};
inline constexpr std::size_t shell_command_bytes = 64 * KiB;
inline constexpr std::size_t shell_output = 32 * KiB;
inline constexpr std::chrono::seconds shell_command{600};
inline constexpr std::chrono::minutes idle_shell{10};

}  // namespace sandboxctl::eval::limits
