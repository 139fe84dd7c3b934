#include "convert.h"

#include <cmath>

namespace sandboxctl::python {
namespace {

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error{};
  return nb::steal(made);
}

nb::object value_class(const char* name) { return nb::module_::import_("sandboxctl._values").attr(name); }

// The library copies and drops its callbacks on threads that do not hold the GIL.
std::shared_ptr<nb::handle> share(nb::handle given, std::string_view what) {
  if (PyCallable_Check(given.ptr()) == 0) refuse(what, "a function", given);
  // Nothing would await it, so all that it was given would be lost.
  if (nb::cast<bool>(nb::module_::import_("inspect").attr("iscoroutinefunction")(given)))
    refuse(what, "a plain function, or else a call through AsyncSandbox or call_async", given);
  const auto drop = [](nb::handle* function) {
    const std::unique_ptr<nb::handle> owned{function};
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    function->dec_ref();
  };
  return {new nb::handle{given.inc_ref()}, drop};
}

template <typename Value>
auto handler_of(nb::handle given, std::string_view what) {
  return [function = share(given, what)](Value value) {
    const nb::gil_scoped_acquire gil;
    (*function)(to_python(value));
  };
}

}  // namespace

std::vector<std::string_view> split_names(std::string_view names) {
  std::vector<std::string_view> all;
  for (std::size_t at = 0; at < names.size(); at += all.back().size() + 2)
    all.push_back(names.substr(at, names.find(',', at) - at));
  return all;
}

// The value itself may be a secret.
void refuse(std::string_view what, std::string_view expected, nb::handle given) {
  const auto message = std::string{what} + ": expected " + std::string{expected} + ", not this " +
                       nb::type_name(given.type()).c_str();
  throw nb::type_error(message.c_str());
}

nb::object to_python(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object to_bytes(std::string_view bytes) { return nb::bytes{bytes.data(), bytes.size()}; }

nb::object path_to_python(const std::filesystem::path& path) {
  return path.empty() ? nb::none() : nb::module_::import_("pathlib").attr("Path")(to_python(path.native()));
}

nb::object make_value(const char* name, const nb::dict& members) { return value_class(name)(**members); }

nb::dict members_of(nb::handle given, std::string_view what, const char* name) {
  if (nb::isinstance<nb::dict>(given)) return nb::borrow<nb::dict>(given);
  if (!nb::isinstance(given, value_class(name))) refuse(what, std::string{"a sandboxctl."} + name, given);
  return nb::borrow<nb::dict>(given.attr("__dict__"));
}

std::size_t find_keyword(const std::vector<std::string_view>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw nb::type_error(("unexpected keyword argument '" + name + "'").c_str());
  return static_cast<std::size_t>(found - names.begin());
}

std::size_t find_choice(std::string_view names, const std::string& name, std::string_view what) {
  const auto all = split_names(names);
  if (std::ranges::count(all, name) == 0) {
    fail(ErrorCode::invalid_argument, std::string{what} + " cannot be '" + name + "'",
         "use one of: " + std::string{names});
  }
  return find_keyword(all, name);
}

void from_python(nb::handle given, std::string_view what, std::string& text) {
  auto object = nb::hasattr(given, "__fspath__") ? checked(PyOS_FSPath(given.ptr())) : nb::borrow(given);
  if (nb::isinstance<nb::str>(object))
    object = checked(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape"));
  if (!nb::isinstance<nb::bytes>(object)) refuse(what, "a string", given);
  const auto bytes = nb::borrow<nb::bytes>(object);
  text.assign(bytes.c_str(), bytes.size());
}

void from_python(nb::handle given, std::string_view what, std::filesystem::path& path) {
  path = given.is_none() ? "" : read_as<std::string>(given, what);
  if (path.native().find('\0') != std::string::npos)
    fail(ErrorCode::invalid_argument, std::string{what} + " has a NUL byte in it", "check the path");
}

void from_python(nb::handle given, std::string_view what, std::chrono::milliseconds& duration) {
  if (nb::isinstance<nb::str>(given)) {
    duration = parse_duration(read_as<std::string>(given, what));
    return;
  }
  const std::chrono::duration<double> seconds{read_as<double>(given, what)};
  if (std::isnan(seconds.count()) || seconds.count() < 0 || seconds > std::chrono::days{365}) {
    fail(ErrorCode::invalid_argument, std::string{what} + " is not between zero and a year",
         "give it in seconds, or as text such as '10m'");
  }
  duration = std::chrono::ceil<std::chrono::milliseconds>(seconds);
}

void from_python(nb::handle /*given*/, std::string_view /*what*/, std::stop_token& /*stop*/) {
  throw nb::type_error("unexpected keyword argument 'stop'; use a CancelScope");
}

// An event may come from a clean-up, which must go on whatever the handler does.
void from_python(nb::handle given, std::string_view what, EventHandler& handler) {
  handler = [function = share(given, what)](EventLevel level, std::string_view message) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    try {
      (*function)(to_python(level), to_python(message));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(*function);
    }
  };
}

void from_python(nb::handle given, std::string_view what, decltype(CommandOptions::on_output)& handler) {
  if (given.is_none()) return;
  handler = [function = share(given, what)](Stream stream, std::string_view bytes) {
    const nb::gil_scoped_acquire gil;
    (*function)(to_python(stream), to_bytes(bytes));
  };
}

void from_python(nb::handle given, std::string_view what, decltype(CopyOptions::on_progress)& handler) {
  if (given.is_none()) return;
  handler = [function = share(given, what)](std::uint64_t done, std::uint64_t total) {
    const nb::gil_scoped_acquire gil;
    (*function)(done, total);
  };
}

void from_python(nb::handle given, std::string_view what, AuditHandler& handler) {
  handler = handler_of<AuditEntry>(given, what);
}

void from_python(nb::handle given, std::string_view what, TrialHandler& handler) {
  if (!given.is_none()) handler = handler_of<TrialResult>(given, what);
}

void from_python(nb::handle given, std::string_view what, Sink& sink) {
  sink = [function = share(given, what)](std::string_view bytes) {
    const nb::gil_scoped_acquire gil;
    (*function)(to_bytes(bytes));
  };
}

void from_python(nb::handle given, std::string_view what, Source& source) {
  source = [function = share(given, what)](std::span<char> buffer) {
    const nb::gil_scoped_acquire gil;
    const auto piece = (*function)(buffer.size());
    const auto bytes = read_as<std::string>(piece, "content");
    if (bytes.size() > buffer.size()) refuse("content", "a file that is open in binary mode", piece);
    return bytes.copy(buffer.data(), buffer.size());
  };
}

}  // namespace sandboxctl::python
