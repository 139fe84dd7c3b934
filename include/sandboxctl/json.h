#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/audit.h>
#include <sandboxctl/bridge.h>
#include <sandboxctl/changes.h>
#include <sandboxctl/checkpoint.h>
#include <sandboxctl/doctor.h>
#include <sandboxctl/error.h>
#include <sandboxctl/eval.h>
#include <sandboxctl/info.h>
#include <sandboxctl/jobs.h>
#include <sandboxctl/pool.h>
#include <sandboxctl/process.h>
#include <sandboxctl/result.h>

// The JSON that the command line prints, each on one line with no newline.
namespace sandboxctl {

std::string to_json(const Result& result);
std::string to_json(const Error& error);
std::string to_json(const SandboxInfo& info);
std::string to_json(const std::vector<SandboxSummary>& sandboxes);
std::string to_json(const std::vector<PoolInfo>& pools);
std::string to_json(const std::vector<StoredImage>& images);
std::string to_json(const std::vector<CheckpointInfo>& checkpoints);
std::string to_json(const RollbackResult& result);
std::string to_json(const std::vector<ProcessInfo>& processes);
std::string to_json(Port port);
std::string to_json(const Diff& diff);
std::string to_json(const std::vector<FetchedRef>& refs);
std::string to_json(const MergeResult& result);
std::string to_json(const std::vector<Tool>& tools);
std::string to_json(const std::vector<Leftover>& leftovers, const std::vector<CachedImage>& images);
std::string to_json(const std::vector<Finding>& findings);
std::string to_json(const AuditEntry& entry);
std::string to_json(const Decision& decision);
std::string to_json(const JobResult& job);
std::string to_json(const Statistics& statistics);
std::string to_json(const std::vector<TaskCheck>& checks);
std::string to_json(const std::vector<CatalogTask>& tasks);
/// The effective configuration. Of variables it has only the names.
std::string to_json(const EvalOptions& options);
/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_quote(std::string_view text);

}  // namespace sandboxctl
