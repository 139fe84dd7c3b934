#pragma once

#include <functional>
#include <stop_token>

#include "convert.h"

// How a call of the library waits: without the GIL, and open to Ctrl-C and to a CancelScope.
namespace sandboxctl::python {

/// Makes `token` stop this thread's calls, and gives the one that it replaces.
std::stop_token exchange_scope(std::stop_token token);

/// If a signal's handler raises, stops `work`, waits for it to end, and raises that.
void run_blocking(const std::function<void(const std::stop_token&)>& work);

template <typename Value>
void give_stop(Value& value, const std::stop_token& stop) {
  const auto check = [stop] {
    if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
  };
  if constexpr (std::same_as<Value, std::stop_token>) {
    value = stop;
  } else if constexpr (requires { value.stop; }) {
    value.stop = stop;
  } else if constexpr (std::same_as<Value, Sink> || std::same_as<Value, Source>) {
    value = [check, inner = std::move(value)](auto bytes) {
      check();
      return inner(bytes);
    };
  }
}

template <typename Parameter>
using Stored =
    std::conditional_t<std::same_as<Parameter, std::string_view>, std::string, std::decay_t<Parameter>>;

/// A method for Python. Its arguments are converted by position, and a stop token is supplied.
template <typename Self, typename Returned, typename... Parameters, typename Work>
auto bind_blocking(Work work) {
  return [work](Self& self, const nb::args& given) -> nb::object {
    std::tuple<Stored<Parameters>...> values;
    std::size_t at = 0;
    [[maybe_unused]] const auto take = [&](auto& value) {
      if (at < given.size()) from_python(given[at], "argument " + std::to_string(at + 1), value);
      ++at;
    };
    std::apply([&](auto&... value) { (take(value), ...); }, values);
    const auto call = [&](const std::stop_token& stop) {
      return std::apply(
          [&](auto&... value) {
            (give_stop(value, stop), ...);
            return std::invoke(work, self, value...);
          },
          values);
    };
    if constexpr (std::is_void_v<Returned>) {
      run_blocking(call);
      return nb::none();
    } else {
      std::optional<Returned> result;
      run_blocking([&](const std::stop_token& stop) { result.emplace(call(stop)); });
      return to_python(result);
    }
  };
}

template <typename Returned, typename Self, typename... Parameters>
auto blocking(Returned (Self::*method)(Parameters...)) {
  return bind_blocking<Self, Returned, Parameters...>(method);
}

template <typename Returned, typename Self, typename... Parameters>
auto blocking(Returned (Self::*method)(Parameters...) const) {
  return bind_blocking<Self, Returned, Parameters...>(method);
}

template <typename Returned, typename Self, typename... Parameters>
auto blocking(Returned (*function)(Self&, Parameters...)) {
  return bind_blocking<Self, Returned, Parameters...>(function);
}

}  // namespace sandboxctl::python
