#include "egress/trust_stores.h"

#include <fcntl.h>

#include <set>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"
#include "loop/log.h"

namespace sandboxctl::server {
namespace {

namespace fs = std::filesystem;

// A fork has its parent's files and another authority, so ours is marked in each bundle.
constexpr std::string_view first_mark = "# The gateway of sandboxctl\n",
                           last_line = "-----END CERTIFICATE-----\n";
constexpr auto usual_bundle = "/etc/ssl/certs/ca-certificates.crt";
constexpr auto other_bundles =
    "/etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /opt/conda/ssl/cacert.pem";
// The programs that make the bundles anew take the certificates in these folders.
constexpr auto source_folders =
    "/usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors /etc/pki/trust/anchors";
constexpr auto folders_of_java_homes =
    "/usr/lib/jvm /opt /opt/java /usr/local /usr/local/sdkman/candidates/java";
// No snapshot has /dev, so the links to this file then lead nowhere, and Java takes its own store again.
constexpr auto java_store = "/dev/sandboxctl-cacerts";

std::vector<fs::path> possible_java_homes(const Environment& image_env) {
  std::vector<fs::path> homes;
  if (image_env.contains("JAVA_HOME")) homes.emplace_back(image_env.at("JAVA_HOME"));
  for (const auto folder : split(folders_of_java_homes, ' ')) {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator{folder, missing}) homes.push_back(entry.path());
  }
  return homes;
}

std::string with_certificate(std::string bundle, const std::string& certificate) {
  if (const auto start = bundle.find(first_mark); start != std::string::npos) {
    const auto end = bundle.find(last_line, start);
    bundle.erase(start, end == std::string::npos ? end : end + last_line.size() - start);
  }
  if (!bundle.empty() && !bundle.ends_with('\n')) bundle += '\n';
  return bundle.append(first_mark).append(certificate);
}

// This is the JKS format, which every Java reads. It ends with a digest that is checked only against a
// password.
std::string java_store_of(std::string_view bundle) {
  std::string entries;
  const auto put = [](std::string& out, std::uint64_t number, int bytes) {
    while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  };
  const auto put_text = [&](std::string_view text, int size_bytes) {
    put(entries, text.size(), size_bytes);
    entries += text;
  };
  std::uint32_t count = 0;
  std::string base64;
  for (const auto line : split(bundle, '\n')) {
    if (line.starts_with("-----BEGIN")) base64.clear();
    if (!line.starts_with("-----")) base64 += trim(line);
    const auto certificate = line.starts_with("-----END CERTIFICATE") ? from_base64(base64) : std::nullopt;
    if (!certificate) continue;
    constexpr unsigned trusted_certificate = 2;
    put(entries, trusted_certificate, 4);
    put_text("authority-" + std::to_string(++count), 2);
    put(entries, 0, 8);
    put_text("X.509", 2);
    put_text(*certificate, 4);
  }
  std::string store;
  put(store, 0xFEEDFEED'00000002, 8);
  put(store, count, 4);
  return store + entries + std::string(20, '\0');
}

void write_public_file(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  const auto folder = open_file(path.parent_path(), O_PATH);
  AtomicFile file{folder.get(), path.filename(), path.native(), 0644};
  file.write(content);
  file.publish();
}

void attempt(const std::function<void()>& step) try { step(); } catch (const std::exception& error) {
  log(std::string{"a trust store lacks the gateway's authority: "} + error.what());
}

// Java takes `jssecacerts` in place of `cacerts`, if there is one.
void trust_in_java(const wire::GuestPolicy& guest_policy, const Environment& image_env,
                   std::string_view bundle) {
  std::set<fs::path> links;
  for (const auto& home : possible_java_homes(image_env)) {
    for (const auto& folder : {home / "lib/security", home / "jre/lib/security"}) {
      std::error_code missing;
      if (exists(symlink_status(folder / "cacerts", missing)) && !lies_in_mount(folder, guest_policy))
        links.insert(canonical(folder) / "jssecacerts");
    }
  }
  if (!links.empty()) write_public_file(java_store, java_store_of(bundle));
  for (const auto& link : links) {
    if (!is_symlink(link)) attempt([&] { fs::create_symlink(java_store, link); });
  }
}

}  // namespace

bool lies_in_mount(const fs::path& path, const wire::GuestPolicy& guest_policy) {
  std::error_code unreadable;
  const auto real = fs::weakly_canonical(path, unreadable);
  return unreadable || std::ranges::any_of(guest_policy.mounts, [&](const std::string& mount) {
           return (real.native() + "/").starts_with(fs::weakly_canonical(mount, unreadable).native() + "/");
         });
}

void trust_gateway(const wire::GuestPolicy& guest_policy, const Environment& image_env) {
  const auto found = guest_policy.files.find(wire::authority_file);
  if (found == guest_policy.files.end()) return;
  const auto& certificate = found->second;
  std::set<fs::path> bundles;
  std::error_code missing;
  for (const fs::path path : split(other_bundles, ' ')) {
    if (is_regular_file(path, missing)) bundles.insert(canonical(path));
  }
  if (bundles.empty() || fs::exists(usual_bundle, missing))
    bundles.insert(fs::weakly_canonical(usual_bundle, missing));
  auto fullest = certificate;
  for (const auto& path : bundles) {
    if (lies_in_mount(path, guest_policy)) continue;
    auto bundle = with_certificate(read_whole_file(path).value_or(""), certificate);
    attempt([&] { write_public_file(path, bundle); });
    if (bundle.size() > fullest.size()) fullest = std::move(bundle);
  }
  for (const fs::path folder : split(source_folders, ' ')) {
    if (is_directory(folder, missing) && !lies_in_mount(folder, guest_policy))
      attempt([&] { write_public_file(folder / "sandboxctl.crt", certificate); });
  }
  attempt([&] { trust_in_java(guest_policy, image_env, fullest); });
}

}  // namespace sandboxctl::server
