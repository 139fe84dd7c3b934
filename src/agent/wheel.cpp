#include "agent/wheel.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/cache.h"
#include "archive/tar_reader.h"
#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "net/download.h"
#include "workspace/git_config.h"

namespace sandboxctl::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_wheel = 4 * GiB;

std::string with_separator(std::string_view package, char separator) {
  auto name = lower_case(package);
  std::ranges::replace_if(name, [](char letter) { return contains("-_.", {&letter, 1}); }, separator);
  return name;
}

class WheelFetcher {
 public:
  WheelFetcher(const ProgramSource& source, std::string architecture, std::stop_token stop)
      : source_(source), architecture_(std::move(architecture)), stop_(std::move(stop)) {}

  void download_to(int file) const {
    const auto link = find_link();
    constexpr std::string_view mark = "#sha256=";
    const auto digest_at = link.find(mark);
    if (digest_at == std::string::npos) give_up("the index gives no SHA-256 for it");
    Sha256 digest;
    std::uint64_t size = 0;
    get(link.substr(0, digest_at), [&](std::string_view bytes) {
      if (bytes.size() > largest_wheel - size) give_up("it is over " + format_size(largest_wheel));
      size += bytes.size();
      digest.update(bytes);
      write_all(file, bytes, "the download");
    });
    if (digest.hex() != link.substr(digest_at + mark.size())) give_up("its SHA-256 is not the index's");
    ::lseek(file, 0, SEEK_SET);
  }

  // The sandbox's user may not be ours, so all can read the files.
  void unpack(int file, const fs::path& folder) const {
    archive::ZipReader wheel{file, "try again"};
    std::string buffer(256 * KiB, '\0');
    while (const auto entry = wheel.next()) {
      const auto path = fs::path{entry->path}.lexically_normal().lexically_relative(source_.folder);
      if (!S_ISREG(entry->mode) || path.empty() || *path.begin() == "..") continue;
      create_directories((folder / path).parent_path());
      for (auto above = path; !above.empty(); above = above.parent_path())
        permissions((folder / above).parent_path(), fs::perms{0755});
      const auto output = open_file(folder / path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
      while (const auto count = wheel.read(buffer)) {
        throw_if_cancelled(stop_);
        write_all(output.get(), {buffer.data(), count}, path.native());
      }
      check(::fchmod(output.get(), (entry->mode & S_IXUSR) != 0 || path == source_.path ? 0755 : 0644),
            "unpack");
      check(::fsync(output.get()), "unpack");
    }
    if (!exists(folder / source_.path)) give_up("its wheel has no " + source_.folder + "/" + source_.path);
  }

 private:
  [[noreturn]] void give_up(const std::string& reason) const {
    fail(ErrorCode::not_found,
         "cannot get " + source_.package + " " + source_.version + " from " +
             workspace::without_logins(index_) + ": " + reason,
         "install " + source_.name + " on this machine, or name a package index in PIP_INDEX_URL");
  }

  std::string get(const std::string& url, Sink sink = {}) const try {
    const bool is_local = url.starts_with("http://127.0.0.1:") || url.starts_with("http://localhost:");
    auto reply =
        net::download({.url = url,
                       .headers = {sink ? "Accept: */*" : "Accept: text/html"},
                       .ca_file = variable("PIP_CERT").value_or(variable("SSL_CERT_FILE").value_or("")),
                       .is_local = is_local,
                       .sink = std::move(sink),
                       .stop = stop_});
    if (!reply.ok()) give_up("it answered " + std::to_string(reply.status));
    return std::move(reply.body);
  } catch (const net::TransportError& error) {
    give_up(error.what());
  }

  // The page is that of PEP 503, with a link for each file.
  [[nodiscard]] std::string find_link() const {
    const auto page_url =
        index_ + (index_.ends_with('/') ? "" : "/") + with_separator(source_.package, '-') + "/";
    const auto page = get(page_url);
    const auto start = with_separator(source_.package, '_') + "-" + source_.version + "-";
    const auto* const machine = architecture_ == "arm64" ? "_aarch64" : "_x86_64";
    std::string found;
    for (const auto link : split(page, '"')) {
      const auto path = link.substr(0, link.find_first_of("#?"));
      const auto name = lower_case(path.substr(path.rfind('/') + 1));
      const bool fits = (contains(name, "linux") && contains(name, machine)) || name.ends_with("-any.whl");
      if (name.starts_with(start) && name.ends_with(".whl") && fits &&
          (found.empty() || contains(name, "manylinux")))
        found = link;
    }
    if (found.empty()) give_up("it has no wheel for linux/" + architecture_);
    if (found.starts_with('/'))
      return page_url.substr(0, page_url.find('/', page_url.find("//") + 2)) + found;
    return contains(found, "://") ? found : page_url + found;
  }

  const ProgramSource& source_;
  std::string architecture_;
  std::stop_token stop_;
  std::string index_ = variable("PIP_INDEX_URL").value_or("https://pypi.org/simple");
};

}  // namespace

fs::path cached_wheel_folder(const ProgramSource& source, const std::string& architecture,
                             const EventHandler& emit, const std::stop_token& stop) {
  const auto cache = cache_folder("agents");
  const auto folder =
      cache /
      join({source.package, source.version, architecture, sha256_hex(source.folder).substr(0, 8)}, "-");
  // A cleaner of caches may have left only the folders.
  if (std::error_code missing; exists(folder, missing) && !exists(folder / source.path, missing))
    remove_tree(folder);
  const auto fill = [&](const fs::path& partial) {
    emit(EventLevel::progress,
         "downloading " + source.package + " " + source.version + " into " + cache.string());
    const WheelFetcher fetcher{source, architecture, stop};
    const auto wheel = make_spool(cache);
    fetcher.download_to(wheel.get());
    fetcher.unpack(wheel.get(), partial);
  };
  return fill_once(folder, fill, stop);
}

}  // namespace sandboxctl::agent
