#include "agent/program.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/wheel.h"
#include "base/fd.h"
#include "base/subprocess.h"
#include "provision/elf.h"
#include "provision/images.h"

namespace sandboxctl::agent {
namespace {

namespace fs = std::filesystem;

std::optional<provision::ElfProgram> read_program_header(const fs::path& file) {
  const UniqueFd opened{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  return opened ? provision::read_elf(read_from_start(opened.get(), 64 * KiB)) : std::nullopt;
}

// A script, or a program of Nix or Homebrew, needs other files of the host.
bool runs_in_an_image(const fs::path& file, const std::string& architecture) {
  const auto elf = read_program_header(file);
  const bool is_for_all = (status(file).permissions() & fs::perms::others_exec) != fs::perms::none;
  return elf && elf->architecture == architecture && elf->interpreter.value_or("/lib").starts_with("/lib") &&
         (is_for_all || ::geteuid() != 0);
}

std::string guest_folder(const ProgramSource& source) { return "/opt/agents/" + source.name; }

std::optional<Mount> mount_of_hosts_copy(const ProgramSource& source, const std::string& architecture) {
  const auto found = find_installed(source.name);
  if (!found || !runs_in_an_image(*found, architecture)) return std::nullopt;
  const auto file = canonical(*found).string();
  if (!source.marker.empty() && file.ends_with("/" + source.path)) {
    const fs::path folder = file.substr(0, file.size() - source.path.size());
    if (exists(folder / source.marker)) return Mount{folder, guest_folder(source), MountMode::ro};
  }
  return Mount{file, program_path(source), MountMode::ro};
}

}  // namespace

std::string program_path(const ProgramSource& source) { return guest_folder(source) + "/" + source.path; }

Mount mount_of_program(const ProgramSource& source, const std::string& platform, const EventHandler& emit,
                       const std::stop_token& stop) {
  const auto architecture =
      platform.empty() ? read_program_header("/proc/self/exe").value_or(provision::ElfProgram{}).architecture
                       : provision::architecture_of(platform);
  if (auto own = mount_of_hosts_copy(source, architecture)) return std::move(*own);
  if (source.package.empty()) {
    fail(ErrorCode::not_found, "PATH has no " + source.name + " that is a program for linux/" + architecture,
         "install it; a script needs 'install_commands' in the agent's file instead");
  }
  return {cached_wheel_folder(source, architecture, emit, stop), guest_folder(source), MountMode::ro};
}

Mount mount_of_pinned_program(const ProgramSource& source, const std::string& architecture,
                              const EventHandler& emit, const std::stop_token& stop) {
  if (source.package.empty()) return mount_of_program(source, "linux/" + architecture, emit, stop);
  return {cached_wheel_folder(source, architecture, emit, stop), guest_folder(source), MountMode::ro};
}

std::string loader_of(const ProgramSource& source, const Mount& mount) {
  const auto elf = read_program_header(is_directory(mount.host) ? mount.host / source.path : mount.host);
  return elf ? elf->interpreter.value_or("") : "";
}

}  // namespace sandboxctl::agent
