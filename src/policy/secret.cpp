#include "policy/secret.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "document/source_file.h"
#include "policy/limits.h"

namespace sandboxctl::policy {
namespace {

constexpr std::size_t max_known_values = 8;

[[noreturn]] void fail_to_read(const Secret& secret, const std::string& why, const std::string& hint) {
  fail(ErrorCode::not_found, "cannot read the secret " + secret.describe() + ": " + why, hint);
}

}  // namespace

std::string Secret::describe() const {
  if (!source.variables.empty()) return "$" + join(source.variables, " or $");
  if (source.login) return "in " + source.login->file.string();
  return source.command.empty() ? "in " + source.file.string() : "from " + in_quotes(source.command.front());
}

std::string Secret::read_login(const Login& login) {
  const auto* const hint = "log in again with the program that the file belongs to";
  auto tokens = read_tokens(login);
  if (tokens && tokens->has_expired) {
    if (Clock::now() >= next_refresh_) {
      refresh_failure_ = refresh_in_own_process(login);
      if (!refresh_failure_.empty()) next_refresh_ = Clock::now() + std::chrono::seconds{5};
    }
    tokens = read_tokens(login);
  }
  if (!tokens) fail_to_read(*this, "it holds no login", hint);
  if (tokens->has_expired && !refresh_failure_.empty())
    fail_to_read(*this, "it has expired, and " + refresh_failure_, hint);
  return std::move(tokens->access);
}

std::string Secret::read() {
  if (source.login) return read_login(*source.login);
  if (!source.command.empty()) {
    const auto end = run_subprocess({.argv = source.command,
                                     .env = own_environment(),
                                     .cwd = source.folder,
                                     .timeout = limits::secret_command});
    if (end.status != 0)
      fail_to_read(*this, "it ended with status " + std::to_string(end.status), "run it yourself to see why");
    return end.out;
  }
  if (!source.file.empty()) {
    if (!is_regular_file(source.file))
      fail_to_read(*this, "there is no such file", "make it, or name another");
    return document::read_source(source.file, limits::secret_bytes);
  }
  for (const auto& name : source.variables) {
    if (auto value = variable(name.c_str())) return std::move(*value);
  }
  fail_to_read(*this, "it is not set", "export it, or give the policy a 'file' or 'command' secret");
}

std::string Secret::value() {
  const std::scoped_lock one_reader{reading_};
  if (auto cached = cached_value()) return std::move(*cached);
  std::string fresh{trim(without_bom(read()))};
  const auto fits_a_header = [](char letter) { return letter >= ' ' && letter < 0x7F; };
  if (fresh.empty() || fresh.size() > limits::secret_bytes || !std::ranges::all_of(fresh, fits_a_header))
    fail_to_read(*this, "it is not one line of ASCII text", "make it hold the token and nothing else");
  const std::scoped_lock lock{values_mutex_};
  read_at_ = Clock::now();
  if (!source.login) expires_at_ = read_at_ + source.lifetime;
  std::erase(values_, fresh);
  values_.push_front(fresh);
  values_.resize(std::min(values_.size(), max_known_values));
  return fresh;
}

std::optional<std::string> Secret::cached_value() {
  const std::scoped_lock lock{values_mutex_};
  return Clock::now() < expires_at_ ? std::optional{values_.front()} : std::nullopt;
}

void Secret::expire() {
  const std::scoped_lock lock{values_mutex_};
  expires_at_ = std::min(expires_at_, read_at_ + std::chrono::seconds{1});
}

std::vector<std::string> Secret::known_values() {
  const std::scoped_lock lock{values_mutex_};
  return {values_.begin(), values_.end()};
}

}  // namespace sandboxctl::policy
