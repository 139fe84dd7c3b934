#include "provision/payload.h"

#include <sandboxctl/error.h>

#include "archive/tar.h"
#include "base/error.h"
#include "base/text.h"
#include "provision/static_shell.h"
#include "wire/config.h"

namespace sandboxctl {
namespace embedded {
std::string_view amd64_server();
std::string_view arm64_server();
std::string_view static_server();
std::string_view amd64_loader();
std::string_view arm64_loader();
std::string_view prepare_script();
std::string_view payload_sums();
}  // namespace embedded

namespace provision {
namespace {

struct Item {
  std::string path;
  mode_t mode;
  std::string_view content{};
};

// There is never an entry for /opt: one would reset the mode of the image's own, or replace a link.
std::string pack(const std::vector<Item>& items) {
  std::string bytes;
  bytes.reserve(4 * MiB);
  archive::TarWriter tar{[&](std::string_view more) { bytes += more; }};
  for (const auto& item : items) {
    tar.add({.path = item.path.substr(1), .mode = item.mode, .size = item.content.size()});
    tar.write(item.content);
  }
  tar.finish();
  return bytes;
}

std::string_view server_for(std::string_view architecture) {
  if (architecture == "amd64") return embedded::amd64_server();
  return architecture == "arm64" ? embedded::arm64_server() : "";
}

std::string pack_server(std::string_view architecture) {
  return pack({{wire::install_folder, S_IFDIR | 0755},
               {wire::private_folder, S_IFDIR | 0700},
               {wire::prepared_marker, S_IFREG | 0644},
               {wire::server_path, S_IFREG | 0755, server_for(architecture)},
               {wire::prepare_path, S_IFREG | 0700, embedded::prepare_script()}});
}

}  // namespace

void require_server(const std::string& architecture) {
  if (!server_for(architecture).empty()) return;
  std::vector<std::string> held{"amd64", "arm64"};
  std::erase_if(held, [](const std::string& one) { return server_for(one).empty(); });
  const bool could_be_built = architecture == "amd64" || architecture == "arm64";
  fail(ErrorCode::unsupported,
       "the image is for " + printable(architecture) + ", and this sandboxctl has a server only for " +
           join(held, " and "),
       "use the image's " + held.front() + " variant" +
           (could_be_built ? ", or build sandboxctl where g++ for " + architecture + " is installed" : ""));
}

// Each is made once. Megabytes that came and went at each start would leave the heap full of holes.
std::string_view payload(const std::string& architecture) {
  if (architecture == "amd64") {
    static const auto for_amd64 = pack_server(architecture);
    return for_amd64;
  }
  static const auto for_arm64 = pack_server("arm64");
  return for_arm64;
}

std::string reader_payload(const std::string& architecture, Identity agent,
                           const std::vector<std::string>& folders) {
  require_server(architecture);
  const auto account = "agent:x:" + std::to_string(agent.uid) + ":" + std::to_string(agent.gid) + "::/:\n";
  std::vector<Item> items{{wire::install_folder, S_IFDIR | 0755},
                          {wire::private_folder, S_IFDIR | 0700},
                          {wire::prepared_marker, S_IFREG | 0644, "reader"},
                          {wire::server_path, S_IFREG | 0700, static_server(architecture)},
                          {"/etc/passwd", S_IFREG | 0644, account}};
  for (const auto& folder : folders) items.push_back({folder, S_IFDIR | 0755});
  return pack(items);
}

std::string_view static_server(const std::string& architecture) {
  return embedded::static_server().empty() ? server_for(architecture) : embedded::static_server();
}

std::string_view loader(const std::string& architecture) {
  return architecture == "amd64" ? embedded::amd64_loader() : embedded::arm64_loader();
}

std::string_view payload_version() { return embedded::payload_sums().substr(0, 64); }

std::string shell_kit(const std::string& architecture) {
  const auto shell = find_static_shell(architecture);
  const std::string folder = wire::shell_folder;
  return pack({{folder, S_IFDIR | 0755},
               {folder + "/bash", S_IFREG | 0755, shell.bash},
               {folder + "/busybox", S_IFREG | 0755, shell.busybox}});
}

}  // namespace provision
}  // namespace sandboxctl
