#include "eval/agent/runtime.h"

#include "agent/cache.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/sha256.h"
#include "provision/images.h"

namespace sandboxctl {
namespace embedded {
std::string_view portable_python_script();
}

namespace eval {
namespace {

void build_runtime(const AgentSettings& settings, const RuntimeRecipe& recipe, const fs::path& folder,
                   const std::stop_token& stop) {
  const auto& terms = settings.terms;
  settings.context->emit(EventLevel::progress,
                         "installing " + recipe.name + " in the image " + in_quotes(terms.runtime_image));
  const auto policy = TrialPolicy::for_installs(terms.policy, !recipe.is_callers);
  const auto audit = make_memory_file();
  group::Images images;
  Alarm alarm{stop, limits::runtime_setup};
  const TrialContext trial{.context = settings.context,
                           .terms = terms,
                           .policy = *policy,
                           .images = images,
                           .audit_file = path_of(audit.get()),
                           .labels = Labels{{"eval.runtime", recipe.name}},
                           .stop = alarm.token(),
                           .on_disk_excess = [&](std::uint64_t) { alarm.stop(); }};
  TaskEnvironment environment{.start_timeout = limits::runtime_setup};
  auto& service = environment.services.emplace_back(project::Service{.name = main_service});
  service.image.reference = provision::resolve_image(terms.runtime_image);
  service.entrypoint = service.command = Words{};
  service.user = "0";
  try {
    TaskGroup group{trial, environment, {.runs_entrypoint = false}};
    auto& builder = group.main();
    builder.make_folder(runtime_folder);
    recipe.install(builder);
    if (recipe.takes_python) {
      builder.write("/tmp/portable_python.py", embedded::portable_python_script());
      run_install_line(builder, "! type python3 >/dev/null || python3 /tmp/portable_python.py");
    }
    Allowance allowance{terms.quotas.disk.value_or(limits::runtime_bytes), limits::runtime_files};
    download(builder, runtime_folder, folder, allowance);
  } catch (const Cancelled&) {
    throw_if_cancelled(stop);
    fail(ErrorCode::install_failed,
         "installing " + recipe.name +
             (alarm.has_timed_out() ? " took over " + format_duration(limits::runtime_setup)
                                    : " wrote too much"),
         "give it fewer dependencies");
  }
}

}  // namespace

void run_install_line(group::ServiceContainer& builder, const std::string& line) {
  const auto result =
      builder.run({"bash", "-c", "exec 2>&1; " + line}, {.timeout = std::nullopt, .max_output = 4 * KiB});
  if (result.ok()) return;
  fail(ErrorCode::install_failed,
       printable("the installation ended with status " + std::to_string(result.exit_code) + "\n" +
                 std::string{trim(result.text(Stream::out))}),
       "it reaches only package registries, and the hosts that the policy allows; --runtime-image names "
       "another "
       "image to install in");
}

Runtime::~Runtime() {
  if (!own_folder_.empty()) settings_.context->clean_up([this] { remove_tree(own_folder_); });
}

// A caller of a bridge could fill the cache without end, so what it installs lasts for its job alone.
void Runtime::add(const RuntimeRecipe& recipe, const std::stop_token& stop) {
  const auto key = sha256_hex(
      join({recipe.key, settings_.terms.runtime_image, settings_.context->backend->info().architecture,
            std::string{embedded::portable_python_script()}},
           "\n"));
  auto cache = agent::cache_folder("runtimes");
  if (recipe.is_callers) cache = own_folder_ = cache / ("job-" + random_hex(8));
  const auto folder = agent::fill_once(
      cache / key.substr(0, 32),
      [&](const fs::path& partial) { build_runtime(settings_, recipe, partial, stop); }, stop);
  for (const auto& part : fs::directory_iterator{folder}) {
    if (part.symlink_status().type() == fs::file_type::directory)
      add({part.path(), runtime_folder / part.path().filename(), MountMode::ro});
  }
}

void Runtime::add(Mount program) { parts_.push_back(std::move(program)); }

std::vector<Mount> Runtime::mounts() const {
  return settings_.context->backend->local_path() ? parts_ : std::vector<Mount>{};
}

void Runtime::complete(group::ServiceContainer& container) const {
  if (!settings_.context->backend->local_path()) copy_to(container);
}

void Runtime::copy_to(group::ServiceContainer& container) const {
  for (const auto& part : parts_) {
    const auto files = list_files(part.host, {.maximum = limits::runtime_files});
    container.put(part.guest, Bundle{files, settings_.context->state.path()}.stream());
  }
}

}  // namespace eval
}  // namespace sandboxctl
