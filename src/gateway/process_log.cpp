#include "gateway/process_log.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <sandboxctl/units.h>

#include "base/text.h"

namespace sandboxctl::gateway {
namespace {

constexpr std::size_t largest_log = 256 * KiB;

}  // namespace

// spdlog makes missing folders, so it gets a descriptor's path, or it would bring back a removed sandbox's.
ProcessLog::ProcessLog(const lifecycle::GatewayFolder& folder)
    : folder_(open_file(folder.log().parent_path(), O_PATH | O_DIRECTORY)),
      logger_(std::make_shared<spdlog::logger>(
          "gateway",
          std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
              std::filesystem::path{path_of(folder_.get())} / folder.log().filename(), largest_log, 1))) {
  logger_->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v", spdlog::pattern_time_type::utc);
  logger_->flush_on(spdlog::level::info);
}

void ProcessLog::info(std::string_view message) const {
  logger_->log(spdlog::level::info, printable(message));
}

void ProcessLog::error(std::string_view message) const {
  logger_->log(spdlog::level::err, printable(message));
}

}  // namespace sandboxctl::gateway
