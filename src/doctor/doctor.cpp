#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "doctor/policy_checks.h"
#include "lifecycle/context.h"
#include "lifecycle/work/saved.h"
#include "provision/images.h"
#include "provision/static_shell.h"
#include "wire/config.h"

namespace sandboxctl {
namespace {

class Doctor {
 public:
  Doctor(const Manager& manager, const Manager::Context& context, DoctorOptions options)
      : manager_(manager), context_(context), options_(std::move(options)) {}

  std::vector<Finding> examine() && {
    if (!check_engine()) return std::move(findings_);
    if (check_sandboxes()) {
      attempt("landlock", Verdict::warning, [&] { return describe_landlock(); });
      if (auto excess = lifecycle::explain_excess_of_saved_work(context_.state); !excess.empty())
        findings_.push_back(
            {"saved work", Verdict::warning, std::move(excess), lifecycle::advice_on_saved_work});
      if (options_.policy || !options_.providers.empty())
        std::ranges::move(doctor::examine_policy(options_, landlock_abi_), std::back_inserter(findings_));
    }
    return std::move(findings_);
  }

 private:
  // An empty image needs no registry, and the shell kit makes it usable.
  backend::ImageStore* store_for_empty_image() {
    auto* images = backend_.images();
    const bool has_shell =
        images != nullptr && attempt("shell kit", Verdict::warning, [&] {
          provision::find_static_shell(provision::architecture_of("linux/" + info_.architecture));
          return "a static bash and BusyBox, for images that have no shell";
        });
    if (!options_.image.empty()) return nullptr;
    options_.image = has_shell ? "sandboxctl-doctor:" + random_hex(4) : Spec{}.image;
    return has_shell ? images : nullptr;
  }

  // Gives whether a sandbox has started.
  bool check_sandboxes() {
    const auto features = backend_.features();
    auto* store = store_for_empty_image();
    const Rollback remove_image{[&] {
      if (store != nullptr) context_.clean_up([&] { backend_.release_image(options_.image); });
    }};
    const auto first_start = [&] {
      if (store != nullptr) store->make_empty(options_.image);
      return try_start(features.uses_network_policy ? "open" : "none");
    };
    if (!attempt("start", Verdict::failed, first_start)) return false;
    if (features.uses_network_policy) {
      attempt("isolation", Verdict::warning, [&] {
        start({}).stop();
        return "a NetworkPolicy cuts a sandbox off, as --network none and --policy need";
      });
    }
    attempt("network", Verdict::warning, [&] { return try_public_network(); });
    if (features.mounts_host_files) {
      attempt("overlay", Verdict::warning, [&] { return in_scratch(&Doctor::try_overlay); });
      attempt("id-mapping", Verdict::warning, [&] { return in_scratch(&Doctor::try_writing); });
    }
    std::ranges::move(backend_.diagnose(), std::back_inserter(findings_));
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
    std::string access;
    try {
      info_ = backend_.info();
      access = backend_.check_permissions();
    } catch (const Error& error) {
      failure = error;
    }
    const auto part = [&](const char* check, std::optional<ErrorCode> its_failure,
                          const std::string& detail) {
      return attempt(check, Verdict::failed, [&] {
        if (failure && failure->code() == its_failure.value_or(failure->code()))
          fail(failure->code(), failure->what(), failure->hint());
        return detail;
      });
    };
    const auto kind = std::string{info_.is_rootless ? ", rootless" : ""} +
                      (info_.remaps_users ? ", userns-remap" : "") + (info_.has_selinux ? ", SELinux" : "");
    return part("engine", ErrorCode::engine_unreachable, backend_.address()) &&
           part("permission", ErrorCode::engine_permission_denied, access) &&
           part("version", std::nullopt, info_.product + " " + info_.version + kind);
  }

  [[nodiscard]] Sandbox start(Spec spec, const std::string& network = "none") const {
    spec.image = options_.image;
    spec.name = "doctor-" + random_hex(4);
    spec.network = network;
    spec.discard_work = true;
    return manager_.start(spec, options_.stop);
  }

  static void require_success(const Result& result, const std::string& what) {
    if (!result.ok())
      fail(ErrorCode::start_failed, what + ": " + printable(trim(result.err)), "try another --image");
  }

  std::string try_start(const std::string& network) {
    auto box = start({}, network);
    require_success(box.shell("true"), "the shell failed");
    landlock_abi_ =
        parse_integer<int>(box.exec({wire::server_path, "landlock"}, {.user = "0"}).out).value_or(0);
    return "a sandbox ran a command, by the " + std::string{to_string(box.info().route)} + " route";
  }

  [[nodiscard]] std::string try_public_network() const {
    start({}, "public").stop();
    return "by default a sandbox reaches no private address, container or host; --allow-host opens one, and "
           "--network open all";
  }

  [[nodiscard]] std::string in_scratch(std::string (Doctor::*trial)(const std::string&) const) const {
    auto folder = (std::filesystem::temp_directory_path() / "sandboxctl-doctor-XXXXXX").string();
    if (::mkdtemp(folder.data()) == nullptr) fail_errno("make " + folder);
    const Rollback remove{[&] { context_.clean_up([&] { std::filesystem::remove_all(folder); }); }};
    return (this->*trial)(folder);
  }

  [[nodiscard]] std::string try_overlay(const std::string& folder) const {
    auto box = start({.mounts = {{folder}}});
    if (const auto info = box.info(); info.mounts.at(0).mode != MountMode::cow && !info_.is_rootless) {
      fail(ErrorCode::mount_refused, join(info.warnings, "; "),
           "a copy works too; for cow, use an engine on this machine, and a state folder on ext4, XFS or "
           "Btrfs");
    }
    require_success(box.shell(": >file && rm file"), "the agent cannot write to a cow mount");
    return info_.is_rootless ? "cow mounts are copies, since a rootless overlay cannot rename a folder"
                             : "cow mounts work";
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

  [[nodiscard]] std::string describe_landlock() const {
    if (landlock_abi_ > 0) return "ABI " + std::to_string(landlock_abi_) + " in the sandbox";
    fail(ErrorCode::unsupported, "programs in a sandbox cannot use Landlock",
         "run the engine on Linux 5.13 or later, with 'landlock' in the kernel's lsm= list");
  }

  const Manager& manager_;
  const Manager::Context& context_;
  backend::Backend& backend_ = *context_.backend;
  DoctorOptions options_;
  backend::Info info_;
  int landlock_abi_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> Manager::doctor(const DoctorOptions& options) const {
  // The findings say all that the trials would.
  const Manager quiet{context_->without_events()};
  return Doctor{quiet, *context_, options}.examine();
}

}  // namespace sandboxctl
