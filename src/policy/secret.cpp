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
  return source.command.empty() ? "in " + source.file.string() : "from " + in_quotes(source.command.front());
}

std::string Secret::read() const {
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
  if (Clock::now() < expires_at_) return values_.front();
  std::string fresh{trim(without_bom(read()))};
  const auto fits_a_header = [](char letter) { return letter >= ' ' && letter < 0x7F; };
  if (fresh.empty() || fresh.size() > limits::secret_bytes || !std::ranges::all_of(fresh, fits_a_header))
    fail_to_read(*this, "it is not one line of ASCII text", "make it hold the token and nothing else");
  read_at_ = Clock::now();
  expires_at_ = read_at_ + source.lifetime;
  const std::scoped_lock lock{values_mutex_};
  std::erase(values_, fresh);
  values_.push_front(fresh);
  values_.resize(std::min(values_.size(), max_known_values));
  return fresh;
}

void Secret::expire() {
  const std::scoped_lock one_reader{reading_};
  expires_at_ = std::min(expires_at_, read_at_ + std::chrono::seconds{1});
}

std::vector<std::string> Secret::known_values() {
  const std::scoped_lock lock{values_mutex_};
  return {values_.begin(), values_.end()};
}

}  // namespace sandboxctl::policy
