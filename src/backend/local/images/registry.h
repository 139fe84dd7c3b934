#pragma once

#include <map>
#include <mutex>

#include "backend/docker/credentials.h"
#include "backend/local/images/manifest.h"
#include "backend/local/images/reference.h"
#include "net/download.h"

namespace sandboxctl::backend::local {

struct Challenge {
  /// This is in lower case, and so are the parameters' names.
  std::string scheme{};
  std::map<std::string, std::string> parameters{};
};

/// Reads a WWW-Authenticate header.
Challenge parse_challenge(std::string_view header);

/// This is a client of one repository in a registry. It is safe to use from several threads. It logs in when
/// it is asked to, tries again after a fault that may pass, verifies each digest, and throws image_not_found.
class Registry {
 public:
  /// `tell` gets a line for the user before each new try. For `is_public_only`, see net::Download.
  Registry(Reference reference, Sink tell, std::stop_token stop, bool is_public_only = false);

  /// Takes a tag or a digest.
  std::string manifest(const std::string& version);
  /// Gives a blob of up to `largest` bytes.
  std::string read_blob(const Descriptor& blob, std::uint64_t largest);
  /// Writes a blob to an empty file, and tells `on_progress` how much has come.
  void fetch_blob(const Descriptor& blob, int file, const std::function<void(std::uint64_t)>& on_progress);

 private:
  net::Downloaded get(const std::string& path, const std::function<Sink()>& begin_body);
  net::Downloaded get_once(const std::string& path, const std::function<Sink()>& begin_body);
  [[nodiscard]] net::Download request_to(const std::string& url) const;
  void log_in(const Challenge& challenge, const std::string& refused);
  std::string ask_for_token(Challenge challenge, const docker::Login& login);
  [[noreturn]] void give_up(const std::string& reason, const std::string& hint);

  Reference reference_;
  Sink tell_;
  std::stop_token stop_;
  bool is_local_, is_public_only_;
  std::recursive_mutex mutex_;
  std::string origin_, authorization_;
  std::optional<docker::Credentials> credentials_;
};

}  // namespace sandboxctl::backend::local
