#include "support/rig.h"

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "backend/exec_backend.h"
#include "base/deadline.h"
#include "base/environment.h"
#include "base/random.h"
#include "base/text.h"

namespace sandboxctl::test {
namespace {

std::string stdout_of(const Result& result, const std::string& line) {
  if (!result.ok()) throw std::runtime_error{line + " gave " + to_json(result)};
  return result.out;
}

bool has_pools(const fs::path& state) {
  std::error_code missing;
  return std::ranges::any_of(fs::directory_iterator{state, missing}, [](const auto& entry) {
    return entry.path().filename().native().starts_with("pool-");
  });
}

bool has_mounts(const fs::path& state) {
  std::error_code missing;
  return std::ranges::any_of(fs::directory_iterator{state, missing},
                             [&](const auto& entry) { return fs::exists(entry.path() / "mounts", missing); });
}

}  // namespace

fs::path beside_tests(const std::string& program) {
  return fs::read_symlink("/proc/self/exe").replace_filename(program);
}

Rig::Rig()
    : name("test-" + random_hex(6)),
      container("sandboxctl-" + name),
      scratch(fs::temp_directory_path() / container),
      state(scratch / "state"),
      manager({.state_dir = state}) {
  fs::create_directory(scratch);
}

Rig::~Rig() {
  try {
    failure_of([&] { manager.stop(name, {.force = true}); });
    for (const auto& pool : has_pools(state) ? manager.pools() : std::vector<PoolInfo>{})
      manager.drain_pool(pool.id);
    if (has_mounts(state)) failure_of([&] { manager.gc({.saved = true}); });
    for (; !images_.empty(); images_.pop_back()) {
      manager.prune_images({.from = images_.back()});
      if (is_on_local_engine()) failure_of([&] { manager.remove_image(images_.back()); });
      run({"docker", "rmi", images_.back()});
    }
    run({"rm", "-rf", "--one-file-system", scratch});
  } catch (const std::exception& error) {
    WARN(error.what());
  }
}

Spec Rig::complete(Spec spec) const {
  if (spec.name.empty()) spec.name = name;
  if (spec.image == "default") spec.image = bare;
  if (spec.network == Spec{}.network && spec.route != Route::tcp) spec.network = "none";
  spec.pull = PullPolicy::never;
  return spec;
}

Words Rig::cli(const Words& arguments) const {
  return Words{"env", "SANDBOXCTL_STATE_DIR=" + state.string(), beside_tests("sandboxctl")} + arguments;
}

Words Rig::spec_flags(const std::string& image) const {
  return {"--name", name, "--image", image, "--network", "none", "--pull", "never"};
}

std::string Rig::derive_image(const std::string& base, const std::string& script, const Words& instructions) {
  const auto builder = "builder-" + name;
  Words build{"docker", "run", "--name", builder, "--network", "none"};
  Words commit{"docker", "commit"};
  for (const auto& instruction : instructions) {
    // A commit refuses this instruction, but keeps the container's own setting.
    if (instruction.starts_with("STOPSIGNAL "))
      build = build + Words{"--stop-signal", instruction.substr(instruction.find(' ') + 1)};
    else
      commit = commit + Words{"--change", instruction};
  }
  const auto built = run(build + Words{base, "bash", "-ec", script});
  const auto committed = run(commit + Words{builder, adopt_image()});
  run({"docker", "rm", "--volumes", builder});
  if (built.status != 0 || committed.status != 0) throw std::runtime_error{built.err + committed.err};
  // Otherwise the first start would tell that it takes the image.
  if (is_on_local_engine())
    std::ignore = raw_backend()->obtain_image({images_.back()}, [](auto, auto) {}, {});
  return images_.back();
}

std::string Rig::adopt_image() {
  return images_.emplace_back("sandboxctl-local/" + name + "-" + std::to_string(images_.size()));
}

fs::path Rig::folder(const std::string& relative) const {
  fs::create_directories(scratch / relative);
  return scratch / relative;
}

// Only a gateway of this rig has its state folder among its variables.
std::vector<pid_t> Rig::gateways() const {
  std::vector<pid_t> found;
  for (const auto& entry : fs::directory_iterator{"/proc"}) {
    const auto has = [&](const char* file, const std::string& text) {
      return contains(read_whole_file(entry.path() / file).value_or(""), text + '\0');
    };
    if (has("cmdline", "gateway") && has("environ", "SANDBOXCTL_STATE_DIR=" + state.string()))
      found.push_back(std::stoi(entry.path().filename()));
  }
  return found;
}

std::vector<Leftover> Rig::gc(const GcOptions& options) const {
  auto removed = manager.gc(options);
  std::erase_if(removed, [this](const Leftover& one) {
    return is_on_local_engine() && one.files.empty() && !one.container.starts_with(container);
  });
  return removed;
}

std::string Rig::leftovers() const {
  const bool is_on_docker = !is_on_cluster() && !is_on_local_engine();
  auto found =
      is_on_docker
          ? output_of({"docker", "ps", "--all", "--format", "{{.Names}}", "--filter", "name=" + container})
          : "";
  for (const auto& one : is_on_docker ? std::vector<SandboxSummary>{} : manager.list()) {
    if (one.name.starts_with(name)) found += one.container_id;
  }
  if (!fs::exists(state)) return found;
  for (const auto& entry : fs::directory_iterator{state}) {
    // The undo history outlasts its sandboxes on purpose.
    if (entry.path().filename() != "undo") found += "\n" + entry.path().string();
  }
  return found;
}

std::string sh(Sandbox& box, const std::string& line) { return stdout_of(box.shell(line), line); }

std::string as_root(Sandbox& box, const std::string& line) {
  return stdout_of(box.exec({"bash", "-c", line}, {.user = "root"}), line);
}

std::uint64_t server_memory(Sandbox& box, const std::string& field) {
  const auto status = box.read_file("/proc/1/status");
  return std::stoull(status.substr(status.find(field + ":") + field.size() + 1)) * KiB;
}

void write_text(const fs::path& path, const std::string& text) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0644).get(), text, path.native());
}

std::string read_text(const fs::path& path) { return read_whole_file(path).value_or("(missing)"); }

std::string random_bytes(std::size_t size, unsigned seed) {
  std::mt19937 random{seed};
  // A prime length, so that a block that is lost or repeated cannot line up with the pattern.
  std::string block(std::min<std::size_t>(size, 100'003), '\0');
  for (char& byte : block) byte = static_cast<char>(random());
  std::string bytes;
  while (bytes.size() < size) bytes.append(block, 0, size - bytes.size());
  return bytes;
}

std::string without_cgroups_warning(std::string told) {
  const std::string line =
      is_on_local_engine() && ::geteuid() != 0
          ? "warning: the engine cannot cap the sandbox's memory; see: sandboxctl doctor\n"
          : "warning: Resource limits are not supported and ignored on cgroups V1 rootless systems\n";
  if (const auto at = told.find(line); at != std::string::npos) told.erase(at, line.size());
  return told;
}

bool is_on_cluster() { return variable("SANDBOXCTL_ENGINE").value_or("").starts_with("k8s://"); }

bool is_on_local_engine() { return variable("SANDBOXCTL_ENGINE").value_or("").starts_with("local"); }

void check_tests_pass(const std::string& engine, const std::string& tests, const Words& program) {
  Program inner{
      Words{"env", (engine.starts_with("unix://") ? "DOCKER_HOST=" : "SANDBOXCTL_ENGINE=") + engine} +
      program + Words{"--filenames-as-tags", "--durations", "yes", tests}};
  // So that a test of its own that hangs is the one to say where.
  inner.io_timeout *= 3;
  const auto finished = inner.finish();
  INFO(tests << "\n" << finished.out << finished.err);
  CHECK(finished.status == 0);
  CHECK(contains(finished.out, "All tests passed"));
}

bool eventually(const std::function<bool()>& condition) { return poll_until(Deadline{30s}, condition); }

std::shared_ptr<backend::TunnelBackend> raw_backend(const std::string& engine) {
  return std::dynamic_pointer_cast<backend::TunnelBackend>(
      backend::make_backend(engine, 1min, state::StateFolder{"/nonexistent"}));
}

}  // namespace sandboxctl::test
