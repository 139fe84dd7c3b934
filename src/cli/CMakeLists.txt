add_executable(sandboxctl_cli
  command_runner.cpp console.cpp diff_view.cpp epilogue.cpp interrupts.cpp main.cpp parser.cpp progress_bar.cpp
  spec_flags.cpp user_terminal.cpp verb.cpp
  verbs/apply.cpp verbs/audit.cpp verbs/bridge.cpp verbs/completion.cpp verbs/cp.cpp verbs/diff.cpp verbs/doctor.cpp
  verbs/eval.cpp verbs/exec.cpp verbs/export.cpp verbs/fetch.cpp verbs/merge.cpp
  verbs/fork.cpp verbs/forward.cpp verbs/gateway.cpp verbs/gc.cpp verbs/inspect.cpp
  verbs/logs.cpp verbs/ls.cpp verbs/manual.cpp verbs/mcp.cpp verbs/policy.cpp verbs/pool.cpp verbs/prepare.cpp
  verbs/run.cpp verbs/shell.cpp verbs/snapshot.cpp verbs/start.cpp verbs/stop.cpp verbs/tool.cpp verbs/version.cpp)
set_target_properties(sandboxctl_cli PROPERTIES OUTPUT_NAME sandboxctl)
# Only its own folder and the public headers are on the include path.
target_include_directories(sandboxctl_cli PRIVATE .)
target_link_libraries(sandboxctl_cli PRIVATE sandboxctl::sandboxctl sandboxctl_mcp CLI11::CLI11 Threads::Threads)
if(NOT SANDBOXCTL_SANITIZE AND NOT SANDBOXCTL_SANITIZE_THREADS)
  target_link_options(sandboxctl_cli PRIVATE -static-libstdc++ -static-libgcc) # two fewer libraries to load
endif()
