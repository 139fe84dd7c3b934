#include "group/disk_watch.h"

#include "base/alarm.h"
#include "wire/config.h"

namespace sandboxctl::group {

using namespace std::chrono_literals;

DiskWatch::DiskWatch(std::shared_ptr<backend::Backend> backend, std::uint64_t limit,
                     std::function<void(std::uint64_t)> on_excess)
    : backend_(std::move(backend)),
      limit_(limit),
      on_excess_(std::move(on_excess)),
      thread_([this](const std::stop_token& stop) {
        while (pause_for(1s, stop)) check(stop);
      }) {}

void DiskWatch::add(const ServiceContainer& container) {
  const std::scoped_lock lock{mutex_};
  Words mounts{wire::control_dir_path, "/etc/hostname", "/etc/hosts", "/etc/resolv.conf"};
  std::ranges::copy(container.image.volumes, std::back_inserter(mounts));
  for (const auto& volume : container.options.volumes) {
    std::erase(mounts, volume.target);
    if (std::ranges::count(volumes_, container.options.name_of(volume)) > 0) continue;
    volumes_.push_back(container.options.name_of(volume));
    mounts.push_back(volume.target);
  }
  watched_.push_back({container.id(), container.server(), std::move(mounts)});
  if (!whole_disk_) look_inside(container.stop);
}

std::uint64_t DiskWatch::look_inside(const std::stop_token& stop) {
  constexpr std::int64_t maximum = INT64_MAX / (2 * wire::max_group_members);
  const Alarm alarm{stop, 10s};
  std::uint64_t total = 0;
  for (const auto& one : watched_) {
    try {
      const auto [bytes, now] = one.server->disk_usage(one.mounts, alarm.token());
      total += bytes;
      growth_ += now - std::min(now, std::exchange(whole_disk_, now).value_or(now));
    } catch (const Error& error) {
      // Folders that are too deep to measure could hide any amount.
      if (error.code() == ErrorCode::limit_exceeded) total += maximum;
      // It may have ended, or have no room for one more process.
      growth_ = maximum;
    }
  }
  return total;
}

void DiskWatch::check(const std::stop_token& stop) try {
  const std::scoped_lock lock{mutex_};
  const auto uncounted = look_inside(stop);
  if (stop.stop_requested()) return;
  if (uncounted <= limit_ && (counted_ + growth_ + uncounted > limit_ || Clock::now() > counted_at_ + 1min)) {
    counted_ = growth_ = 0;
    for (const auto& one : watched_) counted_ += backend_->written_bytes(one.id);
    counted_at_ = Clock::now();
  }
  if (counted_ + uncounted > limit_) on_excess_(limit_);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the trial meets that too
}

}  // namespace sandboxctl::group
