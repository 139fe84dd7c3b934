#include "serve/records.h"

#include "base/atomic_file.h"
#include "base/folder.h"
#include "wire/json.h"

namespace sandboxctl::serve {

// NOLINTBEGIN: these macros define each record's JSON by the names of its members
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServerRecord, engine, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Blueprint, image, is_clients, needs_root, has_interpreter, env, user,
                                   workdir, start_command, ready_command, cpus, memory_mib)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TemplateRecord, build_id, template_id, key, name, tags, source, created,
                                   blueprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkRules, denies_all, allowed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SandboxRecord, id, name, key, envd_token, traffic_token, idempotency_key,
                                   template_id, template_name, blueprint, metadata, mounts, network,
                                   has_gateway, has_private_ports, pauses_at_end, pause_ends_processes,
                                   resumes_on_use, timeout_seconds, retention_seconds, started, ends, paused,
                                   has_lost_processes, was_interrupted, grants, cpus, memory_mib)
// NOLINTEND

namespace {

using std::filesystem::path;

constexpr int record_format = 1;

path file_of(const path& folder, const TemplateRecord& record) {
  return folder / "templates" / (record.build_id + ".json");
}
path file_of(const path& folder, const SandboxRecord& record) {
  return folder / "sandboxes" / (record.name + ".json");
}

void write_record(const path& file, wire::Json json) {
  json["format"] = record_format;
  replace_file(file, wire::dump(json));
}

template <typename Record>
Record read_record(const path& file) try {
  const auto json = wire::Json::parse(read_whole_file(file).value_or(""));
  if (json.at("format") == record_format) return json.get<Record>();
  fail(ErrorCode::unsupported, file.string() + " has the format " + wire::dump(json.at("format")),
       "use the newer release that wrote it");
} catch (const wire::Json::exception&) {
  fail(ErrorCode::io_error, file.string() + " is damaged",
       "remove it; 'sandboxctl ls' still lists any sandbox of it");
}

template <typename Record>
std::vector<Record> read_records(const path& folder) {
  std::vector<Record> all;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (entry.path().extension() == ".json") all.push_back(read_record<Record>(entry.path()));
  }
  return all;
}

}  // namespace

void save(const path& folder, const ServerRecord& record) { write_record(folder / "server.json", record); }
void save(const path& folder, const TemplateRecord& record) { write_record(file_of(folder, record), record); }
void save(const path& folder, const SandboxRecord& record) { write_record(file_of(folder, record), record); }
void erase(const path& folder, const TemplateRecord& record) { remove_tree(file_of(folder, record)); }
void erase(const path& folder, const SandboxRecord& record) { remove_tree(file_of(folder, record)); }

std::optional<ServerRecord> load_server_record(const path& folder) {
  const auto file = folder / "server.json";
  return exists(file) ? std::optional{read_record<ServerRecord>(file)} : std::nullopt;
}

std::vector<TemplateRecord> load_template_records(const path& folder) {
  return read_records<TemplateRecord>(folder / "templates");
}

std::vector<SandboxRecord> load_sandbox_records(const path& folder) {
  return read_records<SandboxRecord>(folder / "sandboxes");
}

}  // namespace sandboxctl::serve
