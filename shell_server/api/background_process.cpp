#include "api/background_process.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "loop/log.h"
#include "wire/limits.h"

namespace sandboxctl::server {

BackgroundProcess::BackgroundProcess(Runner& runner, OutputBudget& budget, std::uint64_t id,
                                     const wire::CommandRequest& request)
    : info{.id = id, .command = describe(request), .has_terminal = request.terminal.has_value()},
      logs_output_(request.log_output),
      out_(budget, {0, wire::limits::process_output}),
      err_(budget, {0, wire::limits::process_output}),
      size_(request.terminal.value_or(TerminalSize{})),
      back_to_size_(runner.loop(), [this] { resize(size_); }) {
  if (info.command.empty()) info.command = "bash";
  job = runner.start(request, *this);
}

ProcessOutput BackgroundProcess::read(Stream stream, std::uint64_t offset) const {
  const auto& buffer = (stream == Stream::out ? out_ : err_).buffer();
  offset = std::max(offset, buffer.dropped());
  return {.data = buffer.slice(offset - buffer.dropped()), .offset = offset, .finished = !job.is_running()};
}

void BackgroundProcess::attach(JobListener& client) {
  if (client_ != nullptr) client_->on_end({.outcome = Outcome::detached});
  client_ = &client;
  info.is_attached = true;
}

// A slow client may have held the output back.
void BackgroundProcess::detach(const JobListener& client) {
  if (client_ != &client) return;
  client_ = nullptr;
  info.is_attached = false;
  if (job.is_running()) job->pause_output(false);
}

// Most programs draw their screen again only if its size has really changed.
void BackgroundProcess::redraw(TerminalSize size) {
  const auto screen = wire::replay(out_.buffer().slice(0), modes_);
  for (std::size_t at = 0; at < screen.size(); at += read_buffer().size())
    client_->on_output(Stream::out, std::string_view{screen}.substr(at, read_buffer().size()));
  if (info.result) return client_->on_end(*info.result);
  if (size.rows != size_.rows || size.columns != size_.columns) return resize(size);
  job->resize({size.rows, static_cast<std::uint16_t>(std::max(size.columns - 1, 1))});
  back_to_size_.start(std::chrono::milliseconds{100});
}

void BackgroundProcess::resize(TerminalSize size) {
  size_ = size;
  job->resize(size);
}

void BackgroundProcess::notify() const {
  for (const auto& observer : observers) observer();
}

void BackgroundProcess::on_output(Stream stream, std::string_view bytes) {
  (stream == Stream::out ? out_ : err_).append(bytes);
  if (info.has_terminal) modes_.feed(bytes);
  if (logs_output_) log_output(bytes);
  if (client_ != nullptr) client_->on_output(stream, bytes);
  notify();
}

void BackgroundProcess::on_input_taken(std::size_t bytes) {
  if (client_ != nullptr) client_->on_input_taken(bytes);
  notify();
}

void BackgroundProcess::on_end(const Result& exit_status) {
  info.result = exit_status;
  notify();
  if (client_ != nullptr) client_->on_end(exit_status);
}

ProcessPointer BackgroundProcesses::start(const wire::CommandRequest& request) {
  make_room();
  auto process = std::make_shared<BackgroundProcess>(runner_, budget_, last_id_ + 1, request);
  return table_[++last_id_] = std::move(process);
}

ProcessPointer BackgroundProcesses::find(std::string_view id) const {
  const auto found = table_.find(parse_integer<std::uint64_t>(id).value_or(0));
  if (found == table_.end()) {
    fail(ErrorCode::no_such_process, "there is no background process " + std::string{id},
         "list the processes to see their ids");
  }
  return found->second;
}

std::vector<ProcessInfo> BackgroundProcesses::list() const {
  std::vector<ProcessInfo> all;
  all.reserve(table_.size());
  for (const auto& entry : table_) all.push_back(entry.second->info);
  return all;
}

// The oldest that has ended gives way.
void BackgroundProcesses::make_room() {
  if (table_.size() < wire::limits::processes) return;
  const auto ended =
      std::ranges::find_if(table_, [](auto& entry) { return !entry.second->job.is_running(); });
  if (ended == table_.end()) {
    fail(ErrorCode::resource_exhausted,
         "the sandbox runs " + std::to_string(wire::limits::processes) + " background processes",
         "remove one");
  }
  table_.erase(ended);
}

}  // namespace sandboxctl::server
