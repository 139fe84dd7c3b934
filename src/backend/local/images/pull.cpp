#include "backend/local/images/pull.h"

#include <atomic>
#include <future>

#include "backend/local/images/layer_reader.h"
#include "backend/local/images/registry.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/rollback.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

constexpr int parallel_layers = 4;

// The threads of a pull write here, since only the caller's thread may emit events.
class PullProgress {
 public:
  void tell(std::string_view line) {
    const std::scoped_lock lock{mutex_};
    lines_.emplace_back(line);
  }

  void set_bar(const std::string& layer, const char* step, std::uint64_t done, std::uint64_t total) {
    const std::scoped_lock lock{mutex_};
    bars_[layer] = {step, done, total};
  }

  void end_bar(const std::string& layer) {
    const std::scoped_lock lock{mutex_};
    bars_.erase(layer);
    lines_.push_back(layer + ": Pull complete");
  }

  void show(const EventHandler& emit) {
    std::unique_lock lock{mutex_};
    const auto lines = std::exchange(lines_, {});
    std::string bars;
    for (const auto& [layer, bar] : bars_)
      bars.append(layer).append(": ").append(bar.step).append(" " + progress_bar(bar.done, bar.total) + "\n");
    lock.unlock();
    for (const auto& line : lines) emit(EventLevel::progress, line);
    if (!bars.empty()) emit(EventLevel::bars, bars);
  }

 private:
  struct Bar {
    const char* step;
    std::uint64_t done, total;
  };

  std::mutex mutex_;
  std::vector<std::string> lines_;
  std::map<std::string, Bar> bars_;
};

class Pull {
 public:
  Pull(const Store& store, const Reference& reference, const std::stop_token& stop)
      : store_(store),
        reference_(reference),
        alarm_(stop),
        registry_(reference, [this](std::string_view line) { progress.tell(line); }, alarm_.token()) {}

  UnpackedImage run(const std::string& architecture) {
    const auto top = registry_.manifest(reference_.digest.empty() ? reference_.tag : reference_.digest);
    progress.tell("pulling " + reference_.text());
    manifest_ = choose_manifest(read_manifest(top), architecture,
                                [&](const Descriptor& one) { return registry_.manifest(one.digest); });
    image_.config = read_image_config(fetch_config());
    if (manifest_.layers.size() != image_.config.layers.size())
      fail(ErrorCode::image_not_found, "its manifest and its configuration name different layers",
           "build it again");
    {
      std::vector<std::jthread> workers(parallel_layers);
      for (auto& worker : workers) worker = std::jthread{[this] { take_layers(); }};
    }
    if (failure_) std::rethrow_exception(failure_);
    return std::move(image_);
  }

  void cancel() { alarm_.stop(); }

  PullProgress progress;

 private:
  std::string fetch_config() {
    if (manifest_.config.size > max_document_bytes)
      fail(ErrorCode::limit_exceeded, "its configuration is over 4 MiB",
           "build it with fewer steps or labels");
    const auto file = make_memory_file();
    registry_.fetch_blob(manifest_.config, file.get(), [](std::uint64_t) {});
    return read_from_start(file.get());
  }

  // A blob is unpacked only once its digest is known to be right.
  void fetch_layer(const Descriptor& blob, const std::string& name, const fs::path& folder) {
    if (blob.size > fs::space(folder).available) {
      fail(ErrorCode::no_space, "a layer of " + format_size(blob.size) + " does not fit the store's disk",
           "delete some files, or run: sandboxctl image gc");
    }
    const std::string shown{digits_of(blob.digest).substr(0, 12)};
    const auto file = make_spool(folder.parent_path());
    registry_.fetch_blob(blob, file.get(), [&](std::uint64_t done) {
      progress.set_bar(shown, "Downloading", done, blob.size);
    });
    std::uint64_t done = 0;
    const auto content = part_of_file(file.get(), 0, blob.size, alarm_.token());
    const auto counted = [&](std::span<char> buffer) {
      progress.set_bar(shown, "Extracting", done, blob.size);
      const auto count = content(buffer);
      done += count;
      return count;
    };
    Layers{store_}.unpack(counted, name, folder);
    progress.end_bar(shown);
  }

  void take_layers() try {
    for (std::size_t index = 0; (index = next_++) < manifest_.layers.size();) {
      const auto& name = image_.config.layers[index];
      const auto fetch = [&](const fs::path& folder) { fetch_layer(manifest_.layers[index], name, folder); };
      auto pin = Layers{store_}.obtain(name, fetch, alarm_.token());
      const std::scoped_lock lock{mutex_};
      image_.pins.push_back(std::move(pin));
    }
  } catch (...) {
    const std::scoped_lock lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
    cancel();
  }

  const Store& store_;
  const Reference& reference_;
  Alarm alarm_;
  Registry registry_;
  Manifest manifest_;
  UnpackedImage image_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace

UnpackedImage pull(const Store& store, const Reference& reference, const std::string& architecture,
                   const EventHandler& emit, const std::stop_token& stop) try {
  store.remove_abandoned();
  Pull job{store, reference, stop};
  auto result = std::async(std::launch::async, &Pull::run, &job, architecture);
  const Rollback end{[&] {
    job.cancel();
    emit(EventLevel::bars, "");
  }};
  for (bool is_done = false; !is_done; job.progress.show(emit))
    is_done = result.wait_for(std::chrono::milliseconds{100}) == std::future_status::ready;
  return result.get();
} catch (const Cancelled&) {
  throw;
} catch (const Error& error) {
  fail(error.code(), "cannot pull the image " + in_quotes(reference.text()) + ": " + error.what(),
       error.hint());
}

}  // namespace sandboxctl::backend::local
