// sandboxctl._core: the C++ API, method for method. The package around it has the keywords, types and docs.
#include "blocking.h"

namespace sandboxctl::python {
namespace {

// Closing waits for threads that may want the GIL, so it cannot be left to Python's collector.
struct OpenForward {
  std::shared_ptr<Forward> forward;
  Port port;
};

struct Scope {
  std::stop_source source{};
  std::stop_token outer{};
};

const char* class_of(const Error& error) {
  if (dynamic_cast<const UsageError*>(&error) != nullptr) return "UsageError";
  if (dynamic_cast<const EngineError*>(&error) != nullptr) return "EngineError";
  if (dynamic_cast<const StartError*>(&error) != nullptr) return "StartError";
  if (dynamic_cast<const SandboxError*>(&error) != nullptr) return "SandboxError";
  if (dynamic_cast<const FileError*>(&error) != nullptr) return "FileError";
  return dynamic_cast<const Cancelled*>(&error) != nullptr ? "Cancelled" : "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto made =
        nb::module_::import_("sandboxctl._errors")
            .attr("make_error")(class_of(error), to_python(to_string(error.code())),
                                to_python(printable(error.what())), to_python(printable(error.hint())));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

void bind_manager(nb::module_& core) {
  nb::class_<Manager>{core, "Manager"}
      .def("__init__",
           [](Manager* self, nb::handle options) {
             new (self) Manager{read_as<ManagerOptions>(options, "options")};
           })
      .def("start", blocking(&Manager::start))
      .def("attach", blocking(&Manager::attach))
      .def("pool", blocking(&Manager::pool))
      .def("pools", blocking(&Manager::pools))
      .def("refill_pool", blocking(&Manager::refill_pool))
      .def("drain_pool", blocking(&Manager::drain_pool))
      .def("prepare", blocking(&Manager::prepare))
      .def("prune_images", blocking(&Manager::prune_images))
      .def("pull_image", blocking(&Manager::pull_image))
      .def("import_images", blocking(&Manager::import_images))
      .def("images", blocking(&Manager::images))
      .def("remove_image", blocking(&Manager::remove_image))
      .def("gc_images", blocking(&Manager::gc_images))
      .def("gc", blocking(&Manager::gc))
      .def("doctor", blocking(&Manager::doctor))
      .def("allow", blocking(&Manager::allow))
      .def("deny", blocking(&Manager::deny))
      .def("audit", blocking(&Manager::audit))
      .def("read_audit", blocking(&Manager::read_audit))
      .def("serve_gateway",
           blocking(+[](Manager& manager, const std::string& instance, const Sink& on_ready) {
             manager.serve_gateway(instance, [&] { on_ready({}); });
           }))
      .def("start_agent", blocking(&Manager::start_agent))
      .def("find_earlier_run", blocking(&Manager::find_earlier_run))
      .def("check_tasks", blocking(&Manager::check_tasks))
      .def("evaluate", blocking(&Manager::evaluate))
      .def("open_task", blocking(&Manager::open_task))
      .def("bridge", blocking(&Manager::bridge))
      .def("list", blocking(&Manager::list))
      .def("inspect", blocking(&Manager::inspect))
      .def("logs", blocking(&Manager::logs))
      .def("resume", blocking(&Manager::resume))
      .def("checkpoints", blocking(&Manager::checkpoints))
      .def("remove_checkpoints", blocking(&Manager::remove_checkpoints))
      .def("diff", blocking(&Manager::diff))
      .def("apply", blocking(&Manager::apply))
      .def("fetch", blocking(&Manager::fetch))
      .def("merge", blocking(&Manager::merge))
      .def("export_work", blocking(&Manager::export_work))
      .def("stop", blocking(&Manager::stop));
}

void bind_what_a_manager_starts(nb::module_& core) {
  nb::class_<AgentRun>{core, "AgentRun"}
      .def("name", blocking(+[](AgentRun& run) { return run.sandbox().name(); }))
      .def("command", blocking(+[](AgentRun& run) { return run.command(); }))
      .def("terminal", blocking(&AgentRun::terminal))
      .def("finish", blocking(&AgentRun::finish))
      .def("save_conversation", blocking(&AgentRun::save_conversation))
      .def("keep", blocking(&AgentRun::keep));
  nb::class_<Episode>{core, "Episode"}
      .def("instruction", blocking(&Episode::instruction))
      .def("is_over", blocking(&Episode::is_over))
      .def("sandbox", blocking(&Episode::sandbox))
      .def("checkpoint", blocking(&Episode::checkpoint))
      .def("rollback", blocking(&Episode::rollback))
      .def("reset", blocking(&Episode::reset))
      .def("fork", blocking(&Episode::fork))
      .def("grade", blocking(&Episode::grade))
      .def("close", blocking(&Episode::close));
  nb::class_<Pool>{core, "Pool"}
      .def("start", blocking(&Pool::start))
      .def("fill", blocking(&Pool::fill))
      .def("info", blocking(&Pool::info))
      .def("drain", blocking(&Pool::drain))
      .def("close", blocking(&Pool::close));
  nb::class_<Bridge>{core, "Bridge"}
      .def("link", blocking(&Bridge::link))
      .def("admit", blocking(&Bridge::admit))
      .def("close", blocking(&Bridge::close));
}

void bind_files(nb::class_<Sandbox>& sandbox) {
  using Path = const std::string&;
  using Options = const FileOptions&;
  sandbox
      .def("read_bytes", blocking(+[](Sandbox& box, Path path, Options options) {
             return Bytes{box.read_file(path, options)};
           }))
      .def("read_into", blocking(+[](Sandbox& box, Path path, const Sink& sink, Options options) {
             box.read_file(path, sink, options);
           }))
      .def("write_bytes", blocking(+[](Sandbox& box, Path path, std::string_view content, Options options) {
             box.write_file(path, content, options);
           }))
      .def("write_from", blocking(+[](Sandbox& box, Path path, const Source& source, Options options) {
             box.write_file(path, source, options);
           }))
      .def("stat", blocking(&Sandbox::stat))
      .def("list", blocking(&Sandbox::list))
      .def("remove", blocking(&Sandbox::remove))
      .def("copy_in", blocking(&Sandbox::copy_in))
      .def("copy_out", blocking(&Sandbox::copy_out));
}

OpenForward open_forward(Sandbox& box, Port port) {
  const auto forward = std::make_shared<Forward>(box.forward(port));
  return {forward, forward->port()};
}

void bind_sandbox(nb::module_& core) {
  nb::class_<Sandbox> sandbox{core, "Sandbox"};
  bind_files(sandbox);
  sandbox.def("name", [](const Sandbox& box) { return to_python(box.name()); })
      .def("info", blocking(&Sandbox::info))
      .def("logs", blocking(&Sandbox::logs))
      .def("service", blocking(&Sandbox::service))
      .def("shell", blocking(&Sandbox::shell))
      .def("exec", blocking(&Sandbox::exec))
      .def("close_session", blocking(&Sandbox::close_session))
      .def("spawn", blocking(&Sandbox::spawn))
      .def("process", &Sandbox::process)
      .def("processes", blocking(&Sandbox::processes))
      .def("wait_for_port", blocking(&Sandbox::wait_for_port))
      .def("wait_for_http", blocking(&Sandbox::wait_for_http))
      .def("wait_for_file", blocking(&Sandbox::wait_for_file))
      .def("wait_for_command", blocking(&Sandbox::wait_for_command))
      .def("forward", blocking(open_forward))
      .def("diff", blocking(&Sandbox::diff))
      .def("apply", blocking(&Sandbox::apply))
      .def("fetch", blocking(&Sandbox::fetch))
      .def("merge", blocking(&Sandbox::merge))
      .def("export_work", blocking(&Sandbox::export_work))
      .def("save_work", blocking(&Sandbox::save_work))
      .def("snapshot", blocking(&Sandbox::snapshot))
      .def("fork", blocking(&Sandbox::fork))
      .def("checkpoint", blocking(&Sandbox::checkpoint))
      .def("checkpoints", blocking(&Sandbox::checkpoints))
      .def("remove_checkpoints", blocking(&Sandbox::remove_checkpoints))
      .def("rollback", blocking(&Sandbox::rollback))
      .def("pause", blocking(&Sandbox::pause))
      .def("resume", blocking(&Sandbox::resume))
      .def("extend", blocking(&Sandbox::extend))
      .def("install_tool", blocking(&Sandbox::install_tool))
      .def("uninstall_tool", blocking(&Sandbox::uninstall_tool))
      .def("skills", blocking(&Sandbox::skills))
      .def("detach", blocking(&Sandbox::detach))
      .def("stop", blocking(&Sandbox::stop))
      .def("close", blocking(&Sandbox::close));
}

void bind_handles(nb::module_& core) {
  nb::class_<Process>{core, "Process"}
      .def("id", &Process::id)
      .def("info", blocking(&Process::info))
      .def("read", blocking(&Process::read))
      .def("write", blocking(&Process::write))
      .def("close_input", blocking(&Process::close_input))
      .def("resize", blocking(&Process::resize))
      .def("signal", blocking(&Process::signal))
      .def("wait", blocking(&Process::wait))
      .def("attach", blocking(&Process::attach))
      .def("remove", blocking(&Process::remove));
  nb::class_<OpenForward>{core, "Forward"}
      .def("port", [](OpenForward& open) { return to_python(open.port); })
      .def("close", blocking(+[](OpenForward& open) { open.forward.reset(); }));
  nb::class_<Terminal>{core, "Terminal"}
      .def("__init__",
           [](Terminal* self, nb::handle size, nb::handle type) {
             new (self) Terminal{read_as<TerminalSize>(size, "size"), read_as<std::string>(type, "type")};
           })
      .def("resize", blocking(&Terminal::resize))
      .def("size", blocking(&Terminal::size));
  nb::class_<Scope>{core, "Scope"}
      .def(nb::init<>())
      .def("enter", [](Scope& scope) { scope.outer = exchange_scope(scope.source.get_token()); })
      .def("leave", [](Scope& scope) { exchange_scope(scope.outer); })
      .def("cancel", [](Scope& scope) { scope.source.request_stop(); });
}

template <typename Value>
nb::object give(Value&& value) {
  return to_python(value);
}

void bind_functions(nb::module_& core) {
  using std::filesystem::path;
  core.def("version", [] { return to_python(version()); })
      .def("printable", [](nb::handle text) { return give(printable(read_as<std::string>(text, "text"))); })
      .def("builtin_tools", [] { return give(builtin_tools()); })
      .def("load_tool", [](nb::handle name) { return give(load_tool(read_as<std::string>(name, "tool"))); })
      .def("parse_mount", [](nb::handle mount) { return give(read_as<Mount>(mount, "mounts")); })
      .def("load_policy", [](nb::handle file) { return give(load_policy(read_as<path>(file, "file"))); })
      .def("describe_policy",
           [](nb::handle spec) { return give(describe_policy(read_as<Spec>(spec, "spec"))); })
      .def("check_request",
           [](nb::handle spec, nb::handle method, nb::handle url) {
             return give(check_request(read_as<Spec>(spec, "spec"), read_as<std::string>(method, "method"),
                                       read_as<std::string>(url, "url")));
           })
      .def("read_catalog", [](nb::handle file) { return give(read_catalog(read_as<path>(file, "catalog"))); })
      .def("eval_config",
           [](nb::handle options) { return give(to_json(read_as<EvalOptions>(options, "options"))); })
      .def("load_spec", [](nb::handle file) { return give(load_spec(read_as<path>(file, "file"))); })
      .def("load_env_files", [](nb::handle given, nb::handle files) {
        auto spec = read_as<Spec>(given, "spec");
        for (const auto& file : read_as<std::vector<path>>(files, "env_files")) load_env_file(spec, file);
        return give(spec);
      });
}

// These read many files, so they run as methods do, without the GIL.
void bind_jobs(nb::module_& core) {
  struct Jobs {};
  using Path = const std::filesystem::path&;
  using Paths = const std::vector<std::filesystem::path>&;
  using Key = const std::string&;
  nb::class_<Jobs>{core, "Jobs"}
      .def(nb::init<>())
      .def("load", blocking(+[](Jobs&, Path job) { return load_job(job); }))
      .def("statistics",
           blocking(+[](Jobs&, Paths jobs, Key reward) { return job_statistics(jobs, reward); }))
      .def("report",
           blocking(+[](Jobs&, Paths jobs, Path file, Key reward) { write_report(jobs, file, reward); }))
      .def("merge", blocking(+[](Jobs&, Paths shards, Path folder) { return merge_jobs(shards, folder); }));
}

}  // namespace
}  // namespace sandboxctl::python

NB_MODULE(_core, core) {
  using namespace sandboxctl::python;
  // A sandbox that a program still holds when it exits is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bind_manager(core);
  bind_what_a_manager_starts(core);
  bind_sandbox(core);
  bind_handles(core);
  bind_functions(core);
  bind_jobs(core);
}
