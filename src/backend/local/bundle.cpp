#include "backend/local/bundle.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "backend/local/cgroups.h"
#include "backend/local/compact_filter.h"
#include "backend/local/network.h"
#include "backend/local/runtime_config.h"
#include "base/alarm.h"
#include "base/deadline.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/process.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "wire/config.h"
#include "workspace/mounts.h"

namespace sandboxctl::backend::local {
namespace {

ContainerRecord record_for(const Store& store, const ContainerRequest& request, const Root& root) {
  if (root.resumed) return *root.resumed;
  // A longer id would give the name's link a disk block of its own, which is slow to free.
  Container container{.id = random_hex(16),
                      .name = request.name,
                      .labels = request.labels,
                      .created = std::time(nullptr),
                      .image = root.image.image.id,
                      .ports = with_local_ports(request.ports),
                      .auto_remove = request.auto_remove};
  container.labels.insert(root.image.image.labels.begin(), root.image.image.labels.end());
  for (const auto& volume : request.volumes) {
    if (!volume.name.empty()) container.volumes[volume.target] = volume.name;
  }
  const bool has_network = request.network_of.empty()
                               ? request.network != "none"
                               : Containers{store}.require(request.network_of).has_network;
  return {std::move(container), root.layers, find_runtime(request.runtime), has_network};
}

void write_new_file(const fs::path& path, std::string_view content) {
  const auto file = open_file(path, O_WRONLY | O_CREAT, 0644);
  ::fchmod(file.get(), 0644);
  write_all(file.get(), content, path.native());
}

fs::path layers_note_of(const fs::path& volume_files) { return volume_files.native() + ".layers"; }

}  // namespace

Bundle::Bundle(const Store& store, ContainerRequest request, const Root& root, const Spec* spec)
    : store_(store),
      containers_(store),
      request_(std::move(request)),
      record_(record_for(store, request_, root)),
      folder_(containers_.folder_of(record_.container.id)),
      log_(root.resumed ? containers_.reopen(record_) : containers_.create(record_)) {
  const auto& id = record_.container.id;
  // A keyring for each container would use up an ordinary user's quota at about 200. The seccomp filter and a
  // masked /proc/keys keep the caller's keys out of reach.
  std::vector<std::string> arguments{
      "run", "--detach", "--bundle", folder_, "--pid-file", folder_ / wire::pid_file_name, "--no-new-keyring",
      id};
  if (record_.runtime.is_gvisor()) std::erase(arguments, "--no-new-keyring");
  job_ = record_.runtime.job(store, id, record_.has_network, arguments);
  job_.bundle = folder_;

  const auto hostname = request_.hostname.empty() ? id.substr(0, 12) : request_.hostname;
  add_root(root);
  add_volumes(root.image.image);
  add_variables(root.image, hostname);
  const auto network_namespace = add_network(hostname, spec);
  const RuntimeConfig config{
      request_, record_.runtime.cgroups(), id,
      hostname, network_namespace,         std::bind_front(&Bundle::find_compiled_filter, this)};
  write_new_file(folder_ / "config.json", encode(config));
  config.cgroups.make(id, request_);
}

// crun takes a third of a start to compile the seccomp filter, so the first start keeps the result.
std::string Bundle::find_compiled_filter(const std::string& profile) {
  const auto& program = record_.runtime.program;
  if (!record_.runtime.is_crun()) return {};
  const auto version = std::to_string(fs::last_write_time(program).time_since_epoch().count());
  const auto cached = store_ / "cache" / ("seccomp-" + sha256_hex(profile + version).substr(0, 32));
  if (const auto filter = read_whole_file(cached)) return compact_filter(*filter);
  job_.compiled_filter = Runtime::state_of(store_, record_.container.id) / "seccomp.bpf";
  job_.cached_filter = cached;
  return {};
}

// The caller's umask must not reach the container.
fs::path Bundle::make_folder(const std::string& name) {
  auto path = folder_ / name;
  if (::mkdir(path.c_str(), 0755) < 0) {
    if (errno == EEXIST) return path;
    fail_errno("make " + path.string());
  }
  ::chmod(path.c_str(), 0755);
  job_.given_to_root.push_back(path);
  return path;
}

void Bundle::add_root(const Root& root) {
  const Layers layers{store_};
  auto lowers = layers.as_lowers(root.layers);
  if (!root.ended_container.empty()) {
    lowers.push_back(containers_.files_of(root.ended_container));
    std::ranges::copy(layers.as_lowers(containers_.require(root.ended_container).layers),
                      std::back_inserter(lowers));
  }
  // An overlay would otherwise write out the whole file system when it ends, though its files then go.
  job_.overlays.push_back(overlay_of_layers(make_folder("rootfs"), std::move(lowers), make_folder("upper"),
                                            make_folder("work"), request_.auto_remove));
}

void Bundle::add_volume(const workspace::Volume& volume, bool takes_image_files) {
  fs::path files;
  bool is_new = false;
  if (volume.name.empty()) {
    const auto name = volume_prefix + sha256_hex(volume.target).substr(0, 12);
    is_new = !fs::exists(folder_ / name);
    files = make_folder(name);
  } else {
    files = containers_.files_of_volume(volume.name);
    is_new = containers_.use_volume(volume.name, record_.container.id);
    takes_image_files = !volume.starts_empty;
    if (is_new) {
      ::chmod(files.c_str(), 0755);
      job_.given_to_root.push_back(files);
    }
  }
  // As in Docker, a shared volume takes the files of the first image that has any there.
  std::error_code unreadable;
  if (takes_image_files && (is_new || (!volume.name.empty() && is_empty(files, unreadable))))
    job_.copies.push_back({folder_ / "rootfs", volume.target, files});
  if (is_new && !volume.layers.empty())
    write_new_file(layers_note_of(files), join({volume.layers.begin(), volume.layers.end()}, {"\0", 1}));
  if (volume.overlay) add_overlay(files, *volume.overlay, false);
  request_.binds.push_back({with_its_layers(volume, files), volume.target, volume.read_only});
}

void Bundle::add_overlay(const fs::path& target, const workspace::Overlay& overlay, bool is_volatile) {
  job_.overlays.push_back({target,
                           {overlay.lowers.begin(), overlay.lowers.end()},
                           overlay.upper,
                           overlay.work,
                           overlay.options() + (is_volatile ? ",volatile" : "")});
}

// The volume notes its layers, since a resume and a reader mount it again without knowing of them.
fs::path Bundle::with_its_layers(const workspace::Volume& volume, const fs::path& files) {
  const auto note = read_whole_file(layers_note_of(files));
  if (!note) return files;
  const auto lowers = split(*note, '\0');
  const workspace::Overlay overlay{{lowers.begin(), lowers.end()}, files, files.native() + ".work"};
  fs::create_directory(overlay.work);
  auto target = make_folder("overlay-" + std::to_string(job_.overlays.size()));
  add_overlay(target, overlay, volume.name.empty() && request_.auto_remove);
  request_.binds.push_back({files, wire::upper_layer_path(volume.target), true});
  return target;
}

void Bundle::add_volumes(const Image& image) {
  for (const auto& volume : request_.volumes) add_volume(volume, false);
  for (const auto& declared : image.volumes) {
    const auto target = workspace::normal_guest_path("/" + declared);
    if (std::ranges::count(request_.binds, target, &workspace::Bind::target) == 0 &&
        !request_.tmpfs.contains(target))
      add_volume({target}, true);
  }
}

// These files are mounts, so that a snapshot does not keep them.
void Bundle::add_file(const std::string& name, std::string_view content) {
  const auto target = "/etc/" + name;
  if (std::ranges::count(request_.binds, target, &workspace::Bind::target) > 0) return;
  write_new_file(folder_ / name, content);
  job_.given_to_root.push_back(folder_ / name);
  request_.binds.push_back({folder_ / name, target});
}

// Gives the path of the network namespace, unless the runtime is to make one.
std::string Bundle::add_network(const std::string& hostname, const Spec* spec) {
  const auto resolv_conf =
      record_.has_network ? resolv_conf_for(read_whole_file("/etc/resolv.conf").value_or("")) : "";
  add_file("hostname", hostname + "\n");
  add_file("hosts", hosts_file_for(hostname, record_.has_network));
  add_file("resolv.conf", resolv_conf);
  if (!request_.network_of.empty())
    return "/proc/" + std::to_string(containers_.require_process(request_.network_of).pid) + "/ns/net";
  if (!record_.has_network) return {};
  job_.pasta = pasta_command();
  for (const auto& port : record_.container.ports) job_.ports.push_back({port.local, port.guest});
  if (spec != nullptr && spec->network == "public")
    job_.network_rules = public_network_rules(*spec, resolv_conf);
  return folder_ / wire::network_file_name;
}

void Bundle::add_variables(const ImageConfig& image, const std::string& hostname) {
  request_.env.insert(image.image.env.begin(), image.image.env.end());
  request_.env.insert({{"PATH", default_search_path}, {"HOSTNAME", hostname}});
}

HelperCall Bundle::call() const {
  return {.job = job_,
          .output = log_ ? log_->get() : -1,
          .wrapper = find_cgroups().scope_command(record_.container.id, request_)};
}

void Bundle::fail_with_log(const StartError& error) const {
  const auto log = containers_.logs(record_.container.id);
  const auto tail = trim(std::string_view{log}.substr(log.size() - std::min(log.size(), 4 * KiB)));
  if (*error.hint() != '\0') throw error;
  fail(error.code(), error.what() + (":\n" + printable(tail)),
       contains(lower_case(tail), "exec format error")
           ? "use an image of this machine's architecture, or install an emulator"
           : "check the image and the mounts, and that --memory and --pids leave the server room");
}

void Bundle::start() try { store_.run_helper(call()); } catch (const StartError& error) {
  fail_with_log(error);
}

std::optional<int> Bundle::run(std::function<void(const layer::Receiver&)> files,
                               std::chrono::milliseconds timeout, const std::stop_token& stop) try {
  auto whole_run = call();
  whole_run.job.unpack_into = folder_ / "rootfs";
  whole_run.job.waits_for_container = true;
  whole_run.entries = std::move(files);
  Helper helper{store_.helper_program(), std::move(whole_run)};
  const auto watch = open_process(helper.pid());
  const Deadline deadline{timeout};
  for (pollfd ended{watch.get(), POLLIN, 0}; ::poll(&ended, 1, 50) <= 0;) {
    if (!deadline.passed() && !stop.stop_requested()) continue;
    containers_.stop(record_.container.id);
    helper.wait();
    throw_if_cancelled(stop);
    return std::nullopt;
  }
  return helper.wait();
} catch (const StartError& error) {
  fail_with_log(error);
}

// While the log is open, a container that never ran counts as being started.
void Bundle::remove() {
  log_.reset();
  containers_.remove(record_.container.id);
}

}  // namespace sandboxctl::backend::local
