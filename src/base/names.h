#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include <sandboxctl/error.h>

namespace sandboxctl {

/// Maps the values of an enum that counts from zero to their names, and back.
template <typename Enum, std::size_t Count>
struct Names {
  std::array<std::string_view, Count> all;

  [[nodiscard]] constexpr std::string_view of(Enum value) const {
    return all.at(static_cast<std::size_t>(value));
  }

  [[nodiscard]] constexpr std::optional<Enum> find(std::string_view name) const {
    for (std::size_t index = 0; index < Count; ++index) {
      if (all.at(index) == name) return static_cast<Enum>(index);
    }
    return std::nullopt;
  }

  /// Throws for an unknown name, with the message "'NAME' is not KIND".
  [[nodiscard]] Enum parse(std::string_view name, std::string_view kind) const {
    if (const auto value = find(name)) return *value;
    std::string choices;
    for (const auto choice : all) choices.append(choices.empty() ? "" : ", ").append(choice);
    fail(ErrorCode::invalid_argument, "'" + std::string{name} + "' is not " + std::string{kind},
         "use one of: " + choices);
  }
};

template <typename Enum, typename... Text>
constexpr auto names(Text... text) {
  return Names<Enum, sizeof...(text)>{{text...}};
}

}  // namespace sandboxctl
