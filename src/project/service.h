#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backend/image_store.h"

// These types say what a project's files ask for, whichever kind of file that was.
namespace sandboxctl::project {

namespace fs = std::filesystem;
using Duration = std::chrono::milliseconds;
using Words = std::vector<std::string>;

/// An image is named by `reference`, or else built from `context`.
struct ImageSource {
  std::string reference{};
  fs::path context{};
  /// These two are as in workspace::BuildContext.
  fs::path dockerfile{};
  std::string dockerfile_text{};
  Environment arguments{};
  std::string target{}, platform{};
  /// Maps the ids of secrets to their content.
  std::map<std::string, std::string> secrets{};
  std::optional<PullPolicy> pull{};
  bool uses_cache = true;

  [[nodiscard]] bool is_given() const { return !reference.empty() || !context.empty(); }
};

struct Dependency {
  enum class Until { started, healthy, completed };
  std::string service{};
  Until until = Until::started;
  bool is_required = true;
};

struct Restart {
  enum class When { never, on_failure, always };
  When when = When::never;
  /// Zero means no limit.
  std::uint32_t maximum = 0;
};

/// Each setting that is missing is the image's.
struct HealthSettings {
  Words argv{};
  std::optional<Duration> interval{}, timeout{}, start_period{}, start_interval{};
  std::optional<std::int64_t> retries{};
  bool is_disabled = false;
};

struct ServiceMount {
  enum class Kind {
    volume,    ///< `source` is its name in the file, or is empty for one that only this mount has.
    external,  ///< `source` names a volume of the engine's.
    bind,      ///< `source` is a canonical path that the project may use. It need not exist.
    tmpfs,     ///< `source` holds the options.
    text,      ///< `source` is a file's content.
  };
  Kind kind = Kind::volume;
  std::string source{}, target{};
  bool read_only = false, starts_empty = false;
  mode_t text_mode = 0444;
};

struct NetworkAttachment {
  std::string network{};
  Words aliases{};
  /// An internal network leads only to its other members.
  bool is_internal = false;
};

struct Service {
  std::string name{};
  /// The others can also dial it by these names, on any network that they share.
  Words aliases{};
  ImageSource image{};
  Environment env{};
  /// Each of these four is the image's if it is missing or empty.
  std::optional<Words> entrypoint{}, command{};
  std::string user{}, workdir{};
  HealthSettings health{};
  Restart restart{};
  std::vector<Dependency> depends_on{};
  std::vector<ServiceMount> mounts{};
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{}, shm_size{};
  std::optional<std::uint32_t> pids{};

  std::vector<NetworkAttachment> networks{{"default"}};
  /// It shares the network namespace of this service, if one is named.
  std::string network_of{};
  bool is_offline = false;
  std::vector<Port> ports{};
  std::string hostname{};
  /// Maps names to addresses, for /etc/hosts.
  std::map<std::string, std::string> extra_hosts{};
  /// Maps names that only this service dials to the services that they stand for.
  std::map<std::string, std::string> links{};

  Words cap_add{}, cap_drop{};
  bool forbids_new_privileges = false, has_terminal = false, keeps_stdin = false;
};

}  // namespace sandboxctl::project
