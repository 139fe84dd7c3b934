#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace sandboxctl::net {

struct Header {
  std::string name, value;

  /// `lower_name` is in lower case.
  [[nodiscard]] bool is(std::string_view lower_name) const {
    return name.size() == lower_name.size() && lower_case(name) == lower_name;
  }
};

/// Headers keep their order and spelling. Each method takes a name in lower case.
struct Headers {
  std::vector<Header> all{};

  [[nodiscard]] std::size_t count(std::string_view name) const {
    return static_cast<std::size_t>(std::ranges::count_if(all, [&](auto& one) { return one.is(name); }));
  }
  /// The values of a repeated header are joined with commas.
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

/// Gives the next piece of a body, which is valid until the next call. An empty piece marks the end.
using BodySource = std::function<std::string_view()>;

}  // namespace sandboxctl::net
