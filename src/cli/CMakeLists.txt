# Both programs have these. Only their own folder and the public headers are on the include path.
add_library(sandboxctl_verbs OBJECT
  audit_view.cpp command_runner.cpp console.cpp diff_view.cpp final_steps.cpp interrupts.cpp parser.cpp program.cpp
  progress_bar.cpp spec_flags.cpp user_terminal.cpp verb.cpp
  verbs/allow.cpp verbs/attach.cpp verbs/checkpoint.cpp verbs/pause.cpp
  verbs/apply.cpp verbs/audit.cpp verbs/cp.cpp verbs/diff.cpp verbs/exec.cpp verbs/export.cpp verbs/fetch.cpp
  verbs/fork.cpp verbs/forward.cpp verbs/gc.cpp verbs/image.cpp verbs/inspect.cpp verbs/logs.cpp verbs/ls.cpp
  verbs/mcp.cpp verbs/merge.cpp verbs/policy.cpp verbs/pool.cpp verbs/prepare.cpp verbs/run.cpp verbs/shell.cpp
  verbs/snapshot.cpp verbs/start.cpp verbs/stop.cpp verbs/tool.cpp verbs/version.cpp)
target_include_directories(sandboxctl_verbs PUBLIC .)
target_link_libraries(sandboxctl_verbs PUBLIC sandboxctl_mcp Threads::Threads PRIVATE CLI11::CLI11)

add_executable(sandboxctl_service
  service/agent.cpp service/agent_review.cpp service/bridge.cpp service/completion.cpp service/doctor.cpp service/eval.cpp service/eval_view.cpp
  service/gateway.cpp service/main.cpp service/manual.cpp service/question.cpp service/serve.cpp)
set_target_properties(sandboxctl_service PROPERTIES OUTPUT_NAME sandboxctl-service)
target_link_libraries(sandboxctl_service PRIVATE sandboxctl_verbs sandboxctl::sandboxctl $<LINK_ONLY:sandboxctl_serve>)

# This one must start quickly, so it links to nothing above src/api.
add_executable(sandboxctl_cli main.cpp)
set_target_properties(sandboxctl_cli PROPERTIES OUTPUT_NAME sandboxctl)
target_link_libraries(sandboxctl_cli PRIVATE sandboxctl_verbs)
add_dependencies(sandboxctl_cli sandboxctl_service)
if(NOT SANDBOXCTL_SANITIZE AND NOT SANDBOXCTL_SANITIZE_THREADS)
  target_link_options(sandboxctl_cli PRIVATE -static-libstdc++ -static-libgcc) # two fewer libraries to load
endif()
