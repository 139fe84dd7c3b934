#include "system/path_walk.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <deque>
#include <system_error>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

constexpr int max_links = 40;  // as the kernel has it

struct stat status_of(const UniqueFd& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) < 0) give_up(errno);
  return status;
}

class Walk {
 public:
  Walk(const std::string& path, const WalkRules& rules) : rules_(rules) { continue_with(path); }

  Location finish() && {
    while (!parts_.empty()) {
      here_.name = std::move(parts_.front());
      parts_.pop_front();
      if (!step()) return std::move(here_);
    }
    here_.name = ".";
    return std::move(here_);
  }

 private:
  void continue_with(std::string_view path) {
    if (path.starts_with('/')) enter(UniqueFd{::open("/", O_PATH | O_CLOEXEC)});
    std::deque<std::string> ahead;
    for (const auto part : split(path, '/')) {
      if (!part.empty()) ahead.emplace_back(part);
    }
    parts_.insert(parts_.begin(), ahead.begin(), ahead.end());
  }

  void enter(UniqueFd folder) {
    const auto status = status_of(folder);
    if (!S_ISDIR(status.st_mode)) give_up(ENOTDIR);
    here_.is_exposed |= rules_.suspect != nullptr && rules_.suspect->can_write(status);
    here_.folder = std::move(folder);
  }

  void follow(const UniqueFd& link) {
    if (here_.is_exposed) give_up(suspect_link);
    if (++links_ > max_links) give_up(ELOOP);
    std::string target(PATH_MAX, '\0');
    const auto size = ::readlinkat(link.get(), "", target.data(), target.size());
    if (size < 0) give_up(errno);
    target.resize(static_cast<std::size_t>(size));
    continue_with(target);
  }

  [[nodiscard]] UniqueFd open_part() const {
    return UniqueFd{::openat(here_.folder.get(), here_.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  }

  // Gives false on reaching the last part.
  bool step() {
    const bool is_last = parts_.empty();
    if (is_last && !rules_.follow_last_link) return false;
    auto part = open_part();
    if (!part && errno == ENOENT) {
      if (is_last) return false;
      if (!rules_.make_parents) give_up(ENOENT);
      if (::mkdirat(here_.folder.get(), here_.name.c_str(), 0777) < 0 && errno != EEXIST) give_up(errno);
      part = open_part();
    }
    if (!part) give_up(errno);

    if (S_ISLNK(status_of(part).st_mode)) {
      follow(part);
      return true;
    }
    if (!is_last) enter(std::move(part));
    return !is_last;
  }

  WalkRules rules_;
  Location here_;
  std::deque<std::string> parts_;
  int links_ = 0;
};

}  // namespace

void give_up(int number) { throw std::system_error{number, std::generic_category()}; }

Location locate(const std::string& path, const WalkRules& rules) { return Walk{path, rules}.finish(); }

bool is_out_of_reach(const std::string& folder, const Account& suspect) {
  try {
    return folder.starts_with('/') && !locate(folder + "/.", {.suspect = &suspect}).is_exposed;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace sandboxctl::server
