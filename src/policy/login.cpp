#include "policy/login.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <list>
#include <thread>

#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/utc.h"
#include "wire/json.h"
#include "wire/replies.h"

namespace sandboxctl::policy {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Pointer = wire::Json::json_pointer;

// A token must still hold when its request arrives.
constexpr std::chrono::milliseconds expiry_margin = 10s;
constexpr auto lock_wait = 90s, stale_lock_age = 60s;

std::chrono::milliseconds since_1970() { return std::chrono::milliseconds{unix_milliseconds()}; }

wire::Json parse_or_null(std::string_view text) try {
  return wire::parse_json(without_bom(text), ErrorCode::io_error);
} catch (const Error&) {
  return nullptr;
}

// A program that writes its file in place leaves it incomplete for a moment.
wire::Json read_login_file(const fs::path& file) {
  wire::Json json;
  poll_until(Deadline{500ms}, [&] {
    const auto text = read_whole_file(file);
    json = parse_or_null(text.value_or(""));
    return !text || json.is_object();
  });
  return json;
}

const wire::Json& member_at(const wire::Json& json, const std::string& pointer) {
  static const wire::Json missing;
  return !pointer.empty() && json.contains(Pointer{pointer}) ? json.at(Pointer{pointer}) : missing;
}

std::string text_at(const wire::Json& json, const std::string& pointer) {
  const auto& member = member_at(json, pointer);
  return member.is_string() ? member.get<std::string>() : "";
}

std::optional<double> expiry_of_jwt(const std::string& token) {
  const auto parts = split(token, '.');
  std::string claims{parts.size() == 3 ? parts[1] : ""};
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.append((4 - (claims.size() % 4)) % 4, '=');
  const auto expiry = member_at(parse_or_null(from_base64(claims).value_or("")), "/exp");
  return expiry.is_number() ? std::optional{expiry.get<double>() * 1000} : std::nullopt;
}

// This is the lock of Node's proper-lockfile: a folder that its holder touches, and that others remove once
// it is stale.
class FolderLock {
 public:
  explicit FolderLock(fs::path path) : path_(std::move(path)) {
    if (!poll_until(Deadline{lock_wait}, [this] { return try_to_take(); }))
      fail(ErrorCode::conflict, "another program holds the lock " + path_.string(), "try again");
    toucher_ = std::jthread{[this](const std::stop_token& stop) {
      while (pause_for(2s, stop)) ::utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
    }};
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { ::rmdir(path_.c_str()); }

 private:
  [[nodiscard]] bool try_to_take() const {
    if (::mkdir(path_.c_str(), 0700) == 0) return true;
    if (errno != EEXIST) fail_errno("make the lock " + path_.string());
    const auto status = status_at(AT_FDCWD, path_);
    if (status && since_1970() - std::chrono::seconds{status->st_mtime} > stale_lock_age)
      ::rmdir(path_.c_str());
    return false;
  }

  fs::path path_;
  std::jthread toucher_;
};

void put_new_tokens(wire::Json& stored, const Login& login, const wire::Json& reply) {
  if (text_at(reply, "/access_token").empty())
    fail(ErrorCode::protocol_error, "the server's reply has no token");
  for (const auto& [place, key] : {std::pair{login.access_token, "/access_token"},
                                   {login.refresh_token, "/refresh_token"},
                                   {login.id_token, "/id_token"}}) {
    if (const auto token = text_at(reply, key); !place.empty() && !token.empty())
      stored[Pointer{place}] = token;
  }
  const auto& lifetime = member_at(reply, "/expires_in");
  if (!login.expires_at.empty())
    stored[Pointer{login.expires_at}] =
        since_1970().count() +
        (1000 * std::int64_t{lifetime.is_number_integer() ? lifetime.get<std::int32_t>() : 3600});
  if (!login.refreshed_at.empty()) stored[Pointer{login.refreshed_at}] = utc_now();
}

}  // namespace

std::array<std::pair<const char*, std::string*>, 5> Login::places() {
  return {{{"access_token", &access_token},
           {"refresh_token", &refresh_token},
           {"id_token", &id_token},
           {"expires_at", &expires_at},
           {"refreshed_at", &refreshed_at}}};
}

std::string parse_json_pointer(std::string_view text) {
  if (!text.starts_with('/') || contains(text, "~"))
    fail(ErrorCode::invalid_argument, in_quotes(printable(text)) + " is not a place in a JSON file",
         "write it as /tokens/access");
  return std::string{text};
}

std::string encode(Login login) {
  wire::Json json{
      {"token_url", login.token_url.text()}, {"client_id", login.client_id}, {"locks", login.locks}};
  wire::put_bytes(json, "file", login.file.native());
  for (const auto& [key, place] : login.places()) json[key] = *place;
  return wire::dump(json);
}

Login decode_login(std::string_view text) {
  const auto json = wire::parse_json(text, ErrorCode::invalid_argument);
  wire::Fields fields{json, ErrorCode::invalid_argument};
  Login login{.file = fields.bytes("file"),
              .token_url = net::parse_url(fields.text("token_url")),
              .client_id = fields.text("client_id")};
  std::ranges::copy(fields.texts("locks"), std::back_inserter(login.locks));
  for (const auto& [key, place] : login.places()) *place = fields.text(key);
  return login;
}

std::optional<Tokens> read_tokens(const Login& login) {
  const auto json = read_login_file(login.file);
  Tokens tokens{text_at(json, login.access_token), text_at(json, login.refresh_token)};
  if (tokens.access.empty()) return std::nullopt;
  const auto& stated = member_at(json, login.expires_at);
  const auto expiry = stated.is_number() ? std::optional{stated.get<double>()} : expiry_of_jwt(tokens.access);
  tokens.has_expired = !login.refresh_token.empty() && expiry &&
                       *expiry < static_cast<double>((since_1970() + expiry_margin).count());
  for (const auto& [name, pointer] : login.headers) {
    if (auto value = text_at(json, pointer);
        !value.empty() && printable(value) == value && !contains(value, "\n"))
      tokens.headers[name] = std::move(value);
  }
  return tokens;
}

void refresh_tokens(const Login& login, const TokenRequest& post) {
  const auto file = fs::canonical(login.file);
  const auto folder = open_file(file.parent_path(), O_RDONLY | O_DIRECTORY);
  check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock the login's folder");
  const std::list<FolderLock> locks{login.locks.begin(), login.locks.end()};
  const auto tokens = read_tokens(login);
  if (!tokens || !tokens->has_expired) return;

  // The old refresh token dies with the request, so the room for the new one is made first.
  const auto before = status_of(open_file(file, O_PATH).get());
  AtomicFile replacement{folder.get(), file.filename(), file.native(), 0600};
  if (::fallocate(replacement.fd(), FALLOC_FL_KEEP_SIZE, 0, before.st_size + 32768) < 0 &&
      errno != EOPNOTSUPP)
    fail_errno("make room for the new tokens");
  if (::geteuid() == 0)
    check(::fchown(replacement.fd(), before.st_uid, before.st_gid), "keep the login's owner");
  const auto reply = post(wire::dump(
      {{"grant_type", "refresh_token"}, {"refresh_token", tokens->refresh}, {"client_id", login.client_id}}));

  // The user may have logged out, or in again, meanwhile.
  auto stored = read_login_file(file);
  if (text_at(stored, login.refresh_token) != tokens->refresh) return;
  put_new_tokens(stored, login, parse_or_null(reply));
  replacement.write(wire::dump(stored));
  check(::fsync(replacement.fd()), "store the new tokens");
  replacement.publish();
  check(::fsync(folder.get()), "store the new tokens");
}

std::string refresh_in_own_process(const Login& login) {
  const auto beside = fs::read_symlink("/proc/self/exe").replace_filename("sandboxctl");
  const auto input = encode(login);
  const auto end =
      run_subprocess({.argv = {exists(beside) ? beside : beside.filename(), "refresh-login", "--json"},
                      .env = own_environment(),
                      .input = input});
  if (end.status == 0) return {};
  return end.status == 125 ? wire::decode_error(end.out).what()
                           : "'sandboxctl refresh-login' ended with status " + std::to_string(end.status);
}

}  // namespace sandboxctl::policy
