#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <utility>

#include "records.h"

// Between the values of the C++ API and Python's. All of it needs the GIL.
namespace sandboxctl::python {

namespace nb = nanobind;

template <typename T>
concept IsRecord = requires { Record<T>::names; };
template <typename T>
concept IsEnum = std::is_enum_v<T>;
/// These stay C++ objects, which Python holds.
template <typename T>
concept IsHandle = std::same_as<T, Sandbox> || std::same_as<T, Pool> || std::same_as<T, Process> ||
                   std::same_as<T, Terminal> || std::same_as<T, Bridge> || std::same_as<T, AgentRun> ||
                   std::same_as<T, Episode>;

/// A result that is `bytes` in Python.
struct Bytes {
  std::string content;
};

/// Splits a list of records.h.
std::vector<std::string_view> split_names(std::string_view names);

/// Raises TypeError. `what` names the argument.
[[noreturn]] void refuse(std::string_view what, std::string_view expected, nb::handle given);

/// Bytes that are not UTF-8 are kept as surrogates, as in Python's file names.
nb::object to_python(std::string_view text);
nb::object to_bytes(std::string_view bytes);
/// An empty path is None.
nb::object path_to_python(const std::filesystem::path& path);
/// An instance of the class of that name in sandboxctl._values.
nb::object make_value(const char* name, const nb::dict& members);

/// Takes a handle out of `value`.
template <typename T>
nb::object to_python(T& value)
  requires(!std::convertible_to<T&, std::string_view>);

template <IsRecord T>
nb::dict members_to_python(T& value) {
  static const auto names = split_names(Record<T>::names);
  nb::dict members;
  auto name = names.begin();
  const auto add = [&]<typename Member>(Member& member) {
    const auto key = to_python(*name);
    if constexpr (std::same_as<Member, std::string>) {
      members[key] = std::ranges::count(byte_members, *name) > 0 ? to_bytes(member) : to_python(member);
    } else {
      members[key] = to_python(member);
    }
    ++name;
  };
  std::apply([&](auto&... member) { (add(member), ...); }, Record<T>::members(value));
  return members;
}

template <typename T>
nb::object to_python(T& value)
  requires(!std::convertible_to<T&, std::string_view>)
{
  if constexpr (std::same_as<T, Spec>) {
    return members_to_python(value);
  } else if constexpr (std::same_as<T, Bytes>) {
    return to_bytes(value.content);
  } else if constexpr (IsRecord<T>) {
    return make_value(Record<T>::type_name, members_to_python(value));
  } else if constexpr (IsEnum<T>) {
    return to_python(split_names(names_of(value)).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return path_to_python(value);
  } else if constexpr (std::same_as<T, std::chrono::milliseconds>) {
    return nb::float_(std::chrono::duration<double>{value}.count());
  } else if constexpr (requires { value.count(); }) {
    return nb::float_(value.count());
  } else if constexpr (requires { value.has_value(); }) {
    return value.has_value() ? to_python(*value) : nb::none();
  } else if constexpr (requires { typename T::mapped_type; }) {
    nb::dict items;
    for (auto& [key, item] : value) items[to_python(key)] = to_python(item);
    return items;
  } else if constexpr (std::ranges::range<T>) {
    nb::list items;
    for (auto& item : value) items.append(to_python(item));
    return items;
  } else {
    return nb::cast(std::move(value));
  }
}

/// Each takes the value that was given, the name of its argument, and where to put it.
void from_python(nb::handle given, std::string_view what, std::string& text);
void from_python(nb::handle given, std::string_view what, std::filesystem::path& path);
void from_python(nb::handle given, std::string_view what, std::chrono::milliseconds& duration);
void from_python(nb::handle given, std::string_view what, std::stop_token& stop);
void from_python(nb::handle given, std::string_view what, EventHandler& handler);
void from_python(nb::handle given, std::string_view what, decltype(CommandOptions::on_output)& handler);
void from_python(nb::handle given, std::string_view what, decltype(CopyOptions::on_progress)& handler);
void from_python(nb::handle given, std::string_view what, AuditHandler& handler);
void from_python(nb::handle given, std::string_view what, TrialHandler& handler);
void from_python(nb::handle given, std::string_view what, Sink& sink);
void from_python(nb::handle given, std::string_view what, Source& source);
template <typename T>
void from_python(nb::handle given, std::string_view what, T& value);

template <typename T>
T read_as(nb::handle given, std::string_view what) {
  if constexpr (IsHandle<T>) {
    if (!nb::isinstance<T>(given)) refuse(what, "one of sandboxctl's own objects", given);
    return nb::cast<T&>(given);
  } else {
    T value{};
    from_python(given, what, value);
    return value;
  }
}

/// The items of a dict, or the members of a value of the class `name`.
nb::dict members_of(nb::handle given, std::string_view what, const char* name);
/// Raises TypeError or UsageError unless `name` is in the list.
std::size_t find_keyword(const std::vector<std::string_view>& names, const std::string& name);
std::size_t find_choice(std::string_view names, const std::string& name, std::string_view what);

template <IsRecord T>
void record_from_python(nb::handle given, std::string_view what, T& value) {
  static const auto names = split_names(Record<T>::names);
  for (const auto& item : members_of(given, what, Record<T>::type_name)) {
    const auto wanted = find_keyword(names, read_as<std::string>(item.first, what));
    std::size_t at = 0;
    const auto set = [&](auto& member) {
      if (at++ == wanted) from_python(item.second, names[wanted], member);
    };
    std::apply([&](auto&... member) { (set(member), ...); }, Record<T>::members(value));
  }
}

/// What may also be given as it is written on the command line. Gives false for anything else.
template <typename T>
bool from_text(nb::handle given, std::string_view what, T& value) {
  if constexpr (std::same_as<T, Policy>) {
    const bool is_path = nb::isinstance<nb::str>(given) || nb::hasattr(given, "__fspath__");
    if (is_path) value = load_policy(read_as<std::string>(given, what));
    if (is_path) return true;
  }
  if (!nb::isinstance<nb::str>(given)) return false;
  const auto text = read_as<std::string>(given, what);
  if constexpr (std::same_as<T, Mount>) value = parse_mount(text);
  if constexpr (std::same_as<T, Port>) value = parse_port(text);
  if constexpr (std::same_as<T, Tool>) value = load_tool(text);
  if constexpr (std::same_as<T, std::uint64_t>) value = parse_size(text);
  return std::same_as<T, Mount> || std::same_as<T, Port> || std::same_as<T, Tool> ||
         std::same_as<T, std::uint64_t>;
}

template <typename T>
void from_python(nb::handle given, std::string_view what, T& value) {
  if (from_text(given, what, value)) return;
  if constexpr (IsRecord<T>) {
    record_from_python(given, what, value);
  } else if constexpr (IsEnum<T>) {
    value = static_cast<T>(find_choice(names_of(value), read_as<std::string>(given, what), what));
  } else if constexpr (requires { value.has_value(); }) {
    value = given.is_none() ? T{} : T{read_as<typename T::value_type>(given, what)};
  } else if constexpr (requires { typename T::mapped_type; }) {
    if (!nb::hasattr(given, "items")) refuse(what, "a dict", given);
    for (const auto pair : given.attr("items")())
      value[read_as<std::string>(pair[0], what)] = read_as<typename T::mapped_type>(pair[1], what);
  } else if constexpr (std::ranges::range<T>) {
    // A string would be taken letter by letter.
    if (nb::isinstance<nb::str>(given) || !nb::hasattr(given, "__iter__")) refuse(what, "a list", given);
    value.clear();
    for (const auto item : given) value.push_back(read_as<typename T::value_type>(item, what));
  } else if (!nb::try_cast(given, value)) {
    refuse(what, std::same_as<T, bool> ? "True or False" : "a number that fits", given);
  }
}

}  // namespace sandboxctl::python
