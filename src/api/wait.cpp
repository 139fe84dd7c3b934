// The Sandbox::wait_for calls.
#include <algorithm>

#include <sandboxctl/error.h>
#include <sandboxctl/sandbox.h>

#include "base/alarm.h"
#include "base/deadline.h"
#include "base/text.h"
#include "wire/config.h"

namespace sandboxctl {
namespace {

/// Gives why it is not ready, or std::nullopt when it is.
using Attempt = std::function<std::optional<std::string>(const CommandOptions&)>;

std::string section(const std::string& title, std::string_view text) {
  constexpr std::size_t maximum = 2000;
  text = trim(text);
  if (text.empty()) return {};
  return "\n--- " + printable(title) + "\n" +
         printable(text.substr(text.size() - std::min(text.size(), maximum)));
}

std::string background_output(const Sandbox& box, const WaitOptions& options) {
  auto processes = options.process ? std::vector{options.process->info()} : box.processes();
  std::string all;
  for (const auto& info : std::span{processes}.last(std::min<std::size_t>(processes.size(), 4))) {
    const auto process = box.process(info.id);
    const auto title =
        info.command +
        (info.result ? ", which ended with status " + std::to_string(info.result->exit_code) : "");
    all += section("stdout of " + title, process.read().data);
    all += section("stderr of " + title, process.read(0, {}, Stream::err).data);
  }
  return all;
}

// Each attempt is a line of the server's own, and those would push out all else.
std::string entrypoints_log(const Sandbox& box) {
  const auto log = box.logs();
  std::string kept;
  for (const auto line : split(log, '\n')) {
    if (!line.starts_with("sandboxctl: ")) kept.append(line).append("\n");
  }
  return kept;
}

void wait_until(const Sandbox& box, const std::string& what, const WaitOptions& options,
                const Attempt& attempt) {
  const Deadline deadline{options.timeout};
  std::optional<std::string> failure;
  std::string when = "after " + std::to_string(options.timeout.count()) + " ms";
  poll_until(deadline, [&] {
    // The last attempt gets time enough to say why it fails.
    failure = attempt(
        {.timeout = std::max<std::chrono::milliseconds>(deadline.remaining(), std::chrono::seconds{1}),
         .max_output = 8 * KiB,
         .stop = options.stop});
    if (!failure) return true;
    throw_if_cancelled(options.stop);
    // One that ends well may have left a daemon behind.
    const auto ending = options.process ? options.process->info().result : std::nullopt;
    if (!ending || ending->ok()) return false;
    when = "and its process ended with status " + std::to_string(ending->exit_code);
    return true;
  });
  if (!failure) return;
  fail(ErrorCode::not_ready,
       what + " is not ready " + when + section("the last attempt", *failure) +
           background_output(box, options) + section("the sandbox's log", entrypoints_log(box)),
       "mend what the output above shows, or wait longer");
}

std::optional<std::string> error_text_in(const Result& result) {
  if (result.ok()) return std::nullopt;
  return result.text(Stream::out) + result.text(Stream::err) +
         (result.outcome == Outcome::timed_out ? "it did not end"
                                               : "status " + std::to_string(result.exit_code));
}

Result probe(Sandbox& box, std::uint16_t port, const std::string& path, CommandOptions options) {
  if (port == 0)
    fail(ErrorCode::invalid_argument, "0 is not a port", "name the one that the program listens on");
  options.user = "0";
  return box.exec({wire::server_path, "probe", std::to_string(port), path}, options);
}

}  // namespace

void Sandbox::wait_for_port(std::uint16_t port, const WaitOptions& options) {
  wait_until(*this, "port " + std::to_string(port), options,
             [&](const CommandOptions& limits) { return error_text_in(probe(*this, port, "", limits)); });
}

void Sandbox::wait_for_http(std::uint16_t port, const std::string& path, const WaitOptions& options) {
  if (!path.starts_with('/') ||
      std::ranges::any_of(path, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    fail(ErrorCode::invalid_argument, in_quotes(path) + " is not the path of a URL",
         "start it with a slash, and percent-encode spaces and what is not ASCII");
  }
  wait_until(*this, "http://localhost:" + std::to_string(port) + path, options,
             [&](const CommandOptions& limits) -> std::optional<std::string> {
               const auto result = probe(*this, port, path, limits);
               if (!result.ok()) return error_text_in(result);
               const auto words = split(trim(result.out), ' ');
               const auto status = words.size() > 1 ? parse_integer<int>(words[1]).value_or(0) : 0;
               if (result.out.starts_with("HTTP/") && status >= 200 && status < 400) return std::nullopt;
               return result.out.empty() ? "it closed the connection" : "it answered: " + result.out;
             });
}

void Sandbox::wait_for_file(const std::string& path, const WaitOptions& options) {
  wait_until(*this, in_quotes(path), options, [&](const CommandOptions&) -> std::optional<std::string> {
    try {
      std::ignore = stat(path);
      return std::nullopt;
    } catch (const FileError& error) {
      return error.what();
    }
  });
}

void Sandbox::wait_for_command(const std::string& line, const WaitOptions& options) {
  wait_until(*this, in_quotes(line), options,
             [&](const CommandOptions& limits) { return error_text_in(exec({"bash", "-c", line}, limits)); });
}

}  // namespace sandboxctl
