#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/error.h>
#include <sandboxctl/files.h>
#include <sandboxctl/process.h>
#include <sandboxctl/result.h>

// What the server answers. Decoders throw protocol_error, and pass over fields that they do not know.
namespace sandboxctl::wire {

/// The HTTP status that tells of an error.
int status_for(ErrorCode code);

struct Health {
  bool ready = false;
  int protocol = 0;
  /// Where commands start. Known once ready.
  std::string workdir{};
  /// Those of Config::witnesses that are some other file.
  std::vector<std::string> foreign_mounts{};
  Distribution distribution{};
  /// The server ends unless its owner holds a lease.
  bool needs_lease = false;
};

std::string encode(const Health& health);
Health decode_health(std::string_view body);

/// A result without its output.
std::string encode_fate(const Result& result);
Result decode_fate(std::string_view body);

std::string encode(const Error& error);
/// The text comes out safe for a terminal.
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
