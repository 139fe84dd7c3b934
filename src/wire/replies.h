#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/error.h>
#include <sandboxctl/files.h>
#include <sandboxctl/process.h>
#include <sandboxctl/result.h>

// This file encodes the server's replies. Decoders throw protocol_error, and skip unknown fields.
namespace sandboxctl::wire {

/// Gives the HTTP status for an error code.
int status_for(ErrorCode code);

struct Health {
  bool ready = false;
  int protocol = 0;
  /// Commands start in this folder. It is known once the server is ready.
  std::string workdir{};
  /// These mount points do not have the identity that Config::mount_identities expects.
  std::vector<std::string> foreign_mounts{};
  Distribution distribution{};
  /// The server ends unless its owner holds a lease.
  bool needs_lease = false;
  /// Counts the commands, process starts, input, writes and removals that callers have asked of this run of
  /// the server. An older server does not count.
  std::optional<std::uint64_t> actions{};
  /// The ttl or the idle timeout has passed, so the server takes no more commands.
  bool has_expired = false;
  /// The network is `public`, and its rules are not in place, so the server is not ready.
  bool awaits_network_rules = false;
  /// Lists the folders on the image's PATH that the agent cannot enter, and the working folder if the agent
  /// cannot write there.
  std::vector<std::string> closed_folders{};
  /// This is the server's protocol_revision, and zero for the first release.
  int revision = 0;
  bool is_paused = false;
  /// This is missing if the sandbox has no ttl.
  std::optional<std::chrono::milliseconds> ttl_left{};
  std::uint64_t last_process_id = 0;
  /// Root in the sandbox has changed the server's program or the mark of prepare.sh.
  bool has_changed_files = false;
};

std::string encode(const Health& health);
Health decode_health(std::string_view body);

/// Encodes a result without its output.
std::string encode_exit_status(const Result& result);
Result decode_exit_status(std::string_view body);

std::string encode(const Error& error);
/// Makes the error's text safe to print on a terminal.
Error decode_error(std::string_view body);

std::string encode(const ProcessInfo& process);
std::string encode(const std::vector<ProcessInfo>& processes);
ProcessInfo decode_process(std::string_view body);
std::vector<ProcessInfo> decode_processes(std::string_view body);

std::string encode(const ProcessOutput& output);
ProcessOutput decode_process_output(std::string_view body);

std::string encode(const FileInfo& file);
FileInfo decode_file(std::string_view body);

}  // namespace sandboxctl::wire
