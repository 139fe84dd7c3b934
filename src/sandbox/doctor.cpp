#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/names.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "engine/cluster.h"
#include "provision/images.h"
#include "provision/static_shell.h"
#include "sandbox/gateway/admission.h"
#include "sandbox/host.h"
#include "wire/config.h"

namespace sandboxctl {
namespace {

class Doctor {
 public:
  Doctor(const Manager& manager, const Manager::Host& host, DoctorOptions options)
      : manager_(manager), host_(host), options_(std::move(options)) {}

  std::vector<Finding> examine() && {
    if (!check_engine()) return std::move(findings_);
    if (host_.engine->cluster() != nullptr ? check_cluster() : check_machine()) {
      attempt("landlock", Verdict::warning, [&] { return describe_landlock(); });
      if (options_.policy || !options_.providers.empty())
        std::ranges::move(sandbox::examine_policy(options_, landlock_abi_), std::back_inserter(findings_));
    }
    return std::move(findings_);
  }

 private:
  // This and the next give whether a sandbox has started.
  bool check_cluster() {
    if (options_.image.empty()) options_.image = Spec{}.image;
    if (!attempt("start", Verdict::failed, [&] { return try_start(false, "open"); })) return false;
    attempt("isolation", Verdict::warning, [&] {
      start({}).stop();
      return "a NetworkPolicy cuts a sandbox off, as --network none and --policy need";
    });
    return true;
  }

  bool check_machine() {
    const auto architecture = provision::architecture_of("linux/" + traits_.architecture);
    const bool has_shell = attempt("shell kit", Verdict::warning, [&] {
      provision::find_static_shell(architecture);
      return "a static bash and BusyBox, for images that have no shell";
    });
    if (options_.image.empty() && !has_shell) options_.image = Spec{}.image;
    const bool makes_image = options_.image.empty();
    if (makes_image) options_.image = "sandboxctl-doctor:" + random_hex(4);
    const Rollback remove_image{[&] {
      if (makes_image)
        host_.clean_up([&] { host_.engine->remove_image(options_.image, engine::Parents::keep); });
    }};
    if (!attempt("start", Verdict::failed, [&] { return try_start(makes_image, "none"); })) return false;
    attempt("overlay", Verdict::warning, [&] { return in_scratch(&Doctor::try_overlay); });
    attempt("id-mapping", Verdict::warning, [&] { return in_scratch(&Doctor::try_writing); });
    attempt("limits", Verdict::warning, [&] { return try_limits(); });
    return true;
  }

  bool attempt(const std::string& check, Verdict at_worst, const std::function<std::string()>& work) {
    try {
      findings_.push_back({check, Verdict::ok, work()});
      return true;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      findings_.push_back(
          {check, at_worst, error.what(), *error.hint() != '\0' ? error.hint() : "read the engine's log"});
      return false;
    }
  }

  // One call shows all three, and its error tells at which it stopped.
  bool check_engine() {
    std::optional<Error> failure;
    try {
      traits_ = host_.engine->traits();
      require_permissions();
    } catch (const Error& error) {
      failure = error;
    }
    const auto stage = [&](const char* check, std::optional<ErrorCode> its_failure,
                           const std::string& detail) {
      return attempt(check, Verdict::failed, [&] {
        if (failure && failure->code() == its_failure.value_or(failure->code()))
          fail(failure->code(), failure->what(), failure->hint());
        return detail;
      });
    };
    const auto kind = std::string{traits_.is_rootless ? ", rootless" : ""} +
                      (traits_.remaps_users ? ", userns-remap" : "") +
                      (traits_.has_selinux ? ", SELinux" : "");
    return stage("engine", ErrorCode::engine_unreachable, host_.engine->address()) &&
           stage("permission", ErrorCode::engine_permission_denied,
                 host_.engine->cluster() != nullptr ? "all that sandboxctl needs is granted"
                                                    : "uid " + std::to_string(::geteuid()) + " may use it") &&
           stage("version", std::nullopt, traits_.product + " " + traits_.version + kind);
  }

  void require_permissions() const {
    auto* cluster = host_.engine->cluster();
    const auto missing = cluster != nullptr ? cluster->missing_permissions() : std::vector<std::string>{};
    if (missing.empty()) return;
    fail(ErrorCode::engine_permission_denied, "you may not " + join(missing, ", "),
         "have docs/kubernetes-role.yaml bound to you in this namespace");
  }

  [[nodiscard]] Sandbox start(Spec spec, const std::string& network = "none") const {
    spec.image = options_.image;
    spec.name = "doctor-" + random_hex(4);
    spec.network = network;
    return manager_.start(spec, options_.stop);
  }

  static void require_success(const Result& result, const std::string& what) {
    if (!result.ok())
      fail(ErrorCode::start_failed, what + ": " + printable(trim(result.err)), "try another --image");
  }

  std::string try_start(bool makes_image, const std::string& network) {
    if (makes_image) host_.engine->make_empty_image(options_.image);
    auto box = start({}, network);
    require_success(box.shell("true"), "the shell failed");
    landlock_abi_ =
        parse_integer<int>(box.exec({wire::server_path, "landlock"}, {.user = "0"}).out).value_or(0);
    return "a sandbox ran a command, by the " + std::string{to_string(box.info().route)} + " route";
  }

  [[nodiscard]] std::string in_scratch(std::string (Doctor::*trial)(const std::string&) const) const {
    auto folder = (std::filesystem::temp_directory_path() / "sandboxctl-doctor-XXXXXX").string();
    if (::mkdtemp(folder.data()) == nullptr) fail_errno("make " + folder);
    const Rollback remove{[&] { host_.clean_up([&] { std::filesystem::remove_all(folder); }); }};
    return (this->*trial)(folder);
  }

  [[nodiscard]] std::string try_overlay(const std::string& folder) const {
    auto box = start({.mounts = {{folder}}});
    if (const auto info = box.info(); info.mounts.at(0).mode != MountMode::cow) {
      fail(ErrorCode::mount_refused, join(info.warnings, "; "),
           "a copy works too; for cow, use an engine on this machine, and a state folder on ext4, XFS or "
           "Btrfs");
    }
    require_success(box.shell(": >file && rm file"), "the agent cannot write to a cow mount");
    return "cow mounts work";
  }

  [[nodiscard]] std::string try_writing(const std::string& folder) const {
    require_success(start({.mounts = {{.host = folder, .mode = MountMode::rw}}}).shell(": >file"),
                    "the agent cannot write to an rw mount");
    if (const auto owner = workspace::owner_of(folder + "/file").uid; owner != ::geteuid()) {
      fail(ErrorCode::mount_refused, "what the agent writes belongs to uid " + std::to_string(owner),
           "mount with :copy");
    }
    return "what the agent writes to an rw mount is yours";
  }

  [[nodiscard]] std::string try_limits() const {
    if (traits_.missing_limits.empty()) return "the engine enforces --cpus, --memory and --pids";
    fail(ErrorCode::unsupported, "the engine cannot enforce --" + join(traits_.missing_limits, ", --"),
         "boot with cgroup v2; for a rootless engine, have systemd delegate the cpu, memory and pids "
         "controllers");
  }

  [[nodiscard]] std::string describe_landlock() const {
    if (landlock_abi_ > 0) return "ABI " + std::to_string(landlock_abi_) + " in the sandbox";
    fail(ErrorCode::unsupported, "programs in a sandbox cannot use Landlock",
         "run the engine on Linux 5.13 or later, with 'landlock' in the kernel's lsm= list");
  }

  const Manager& manager_;
  const Manager::Host& host_;
  DoctorOptions options_;
  engine::Traits traits_;
  int landlock_abi_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::string_view to_string(Verdict verdict) { return names<Verdict>("ok", "warning", "failed").of(verdict); }

std::vector<Finding> Manager::doctor(const DoctorOptions& options) const {
  // The findings say all that the trials would.
  const Manager quiet{host_->without_events()};
  return Doctor{quiet, *host_, options}.examine();
}

}  // namespace sandboxctl
