#include <sandboxctl/process.h>

#include "base/deadline.h"
#include "client/client.h"
#include "wire/limits.h"
#include "wire/url.h"

namespace sandboxctl {
namespace {

using std::chrono::milliseconds;

std::string route(std::uint64_t id, const std::string& action = "") {
  return "/v1/processes/" + std::to_string(id) + action;
}

// The server holds one request for only so long, so a longer wait takes several.
template <typename Value, typename Condition>
Value long_poll(client::Client& client, const std::string& path, wire::Query query, milliseconds limit,
                Value (*decode)(std::string_view), Condition is_enough, const std::stop_token& stop) {
  const Deadline deadline{std::min(limit, wire::limits::timeout)};
  while (true) {
    const auto wait = std::min(deadline.remaining(), wire::limits::wait);
    query["wait_ms"] = std::to_string(wait.count());
    auto value = decode(client.call({.target = wire::make_target(path, query), .stop = stop}, wait).body);
    if (is_enough(value) || deadline.passed()) return value;
  }
}

}  // namespace

Process::Process(std::shared_ptr<client::Client> client, std::uint64_t id)
    : client_(std::move(client)), id_(id) {}

ProcessInfo Process::info() const { return wire::decode_process(client_->call({.target = route(id_)}).body); }

ProcessOutput Process::read(std::uint64_t offset, milliseconds wait, Stream stream,
                            const std::stop_token& stop) const {
  const wire::Query query{{"offset", std::to_string(offset)},
                          {"stream", stream == Stream::out ? "stdout" : "stderr"}};
  return long_poll(
      *client_, route(id_, "/output"), query, wait, wire::decode_process_output,
      [](const ProcessOutput& output) { return output.finished || !output.data.empty(); }, stop);
}

std::optional<Result> Process::wait(milliseconds limit, const std::stop_token& stop) const {
  const auto has_ended = [](const ProcessInfo& process) { return process.result.has_value(); };
  return long_poll(*client_, route(id_), {}, limit, wire::decode_process, has_ended, stop).result;
}

void Process::write(std::string_view data) const {
  for (std::size_t at = 0; at < data.size(); at += MiB) {
    client_->call({.method = "POST",
                   .target = route(id_, "/input"),
                   .body = data.substr(at, MiB),
                   .content_type = "application/octet-stream"},
                  wire::limits::wait);
  }
}

void Process::close_input() const {
  client_->call({.method = "POST", .target = route(id_, "/input?close=true")}, wire::limits::wait);
}

void Process::resize(TerminalSize size) const {
  client_->call({.method = "POST", .target = route(id_, "/resize"), .body = wire::encode(size)});
}

void Process::signal(int number) const {
  client_->call({.method = "POST", .target = route(id_, "/signal"), .body = wire::encode_signal(number)});
}

Result Process::attach(const CommandOptions& options) const { return client_->attach(id_, options); }

void Process::remove() const {
  client_->call({.method = "DELETE", .target = route(id_)}, wire::limits::wait);
}

}  // namespace sandboxctl
