#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <sandboxctl/event.h>
#include <sandboxctl/spec.h>

// The server keeps these in its folder, one to a file, so that a restart finds all again. Times are in
// milliseconds since 1970.
namespace sandboxctl::serve {

struct ServerRecord {
  std::string engine{};
  std::uint16_t port = 0;
};

/// Says what a sandbox starts from, and how its commands run.
struct Blueprint {
  /// Empty is the image of the server's spec.
  std::string image{};
  /// A client has made the image, which has the spec's packages and tools already.
  bool is_clients = false;
  /// That client could be root, so the image's own programs may be anything.
  bool needs_root = false;
  bool has_interpreter = false;
  Environment env{};
  /// Each of these may be empty, for the default.
  std::string user{}, workdir{}, start_command{}, ready_command{};
  std::int64_t cpus = 0, memory_mib = 0;
};

/// This is one snapshot or build of a template.
struct TemplateRecord {
  std::string build_id{}, template_id{}, key{}, name{};
  /// With no tag, the image goes as soon as no sandbox needs it.
  std::vector<std::string> tags{};
  /// This is the id of the sandbox that a snapshot was taken of.
  std::string source{};
  std::int64_t created = 0;
  Blueprint blueprint{};
};

/// A client can only narrow the spec's network.
struct NetworkRules {
  bool denies_all = false;
  /// These hosts are exceptions to that.
  std::vector<std::string> allowed{};

  bool operator==(const NetworkRules&) const = default;
};

struct SandboxRecord {
  /// The id is a secret, since the URL of a port holds nothing else. The name is sandboxctl's.
  std::string id{}, name{}, key{};
  std::string envd_token{}, traffic_token{}, idempotency_key{};
  std::string template_id{}, template_name{};
  Blueprint blueprint{};
  /// These are Settings::grants at its creation, and the resources that it got.
  std::string grants{};
  std::int64_t cpus = 0, memory_mib = 0;
  Labels metadata{};
  /// This maps each guest path to the name of an allowed mount.
  std::map<std::string, std::string> mounts{};
  NetworkRules network{};
  bool has_gateway = false, has_private_ports = false;
  bool pauses_at_end = false, pause_ends_processes = false, resumes_on_use = false;
  std::int64_t timeout_seconds = 0, retention_seconds = 0;
  std::int64_t started = 0, ends = 0;
  /// This is zero while it runs.
  std::int64_t paused = 0;
  bool has_lost_processes = false;
  /// It counts as paused because its container has ended, and is still to be killed at its time.
  bool was_interrupted = false;
};

void save(const std::filesystem::path& folder, const ServerRecord& record);
void save(const std::filesystem::path& folder, const TemplateRecord& record);
void save(const std::filesystem::path& folder, const SandboxRecord& record);
void erase(const std::filesystem::path& folder, const TemplateRecord& record);
void erase(const std::filesystem::path& folder, const SandboxRecord& record);

/// These three throw for a file that is damaged, or of an unknown format.
std::optional<ServerRecord> load_server_record(const std::filesystem::path& folder);
std::vector<TemplateRecord> load_template_records(const std::filesystem::path& folder);
std::vector<SandboxRecord> load_sandbox_records(const std::filesystem::path& folder);

}  // namespace sandboxctl::serve
