#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "gateway/url.h"

namespace sandboxctl::gateway {

struct Header {
  std::string name, value;

  /// `lower_name` is in lower case.
  [[nodiscard]] bool is(std::string_view lower_name) const {
    return name.size() == lower_name.size() && lower_case(name) == lower_name;
  }
};

/// In their order and spelling. Each call takes a name in lower case.
struct Headers {
  std::vector<Header> all{};

  [[nodiscard]] std::size_t count(std::string_view name) const {
    return static_cast<std::size_t>(std::ranges::count_if(all, [&](auto& one) { return one.is(name); }));
  }
  /// The values of a repeated one are joined with commas.
  [[nodiscard]] std::string get(std::string_view name) const {
    std::vector<std::string> values;
    for (const auto& one : all) {
      if (one.is(name)) values.push_back(one.value);
    }
    return join(values, ", ");
  }
  void erase(std::string_view name) {
    std::erase_if(all, [&](const Header& one) { return one.is(name); });
  }
  void set(const std::string& name, std::string value) {
    erase(name);
    all.push_back({name, std::move(value)});
  }
};

struct Request {
  std::string method = "GET";
  Url url{};
  Headers headers{};

  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
};

/// Gives the next piece of a body, which is valid until the next call. Empty is the end.
using BodySource = std::function<std::string_view()>;

/// `reason` is for the agent. `remedy`, which says what would allow it, is only for the user.
[[noreturn]] inline void deny(const std::string& reason, const std::string& remedy = {}) {
  fail(ErrorCode::permission_denied, reason, remedy);
}

}  // namespace sandboxctl::gateway
