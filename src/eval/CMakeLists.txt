sandboxctl_module(eval SOURCES
  agent/agent.cpp agent/candidate.cpp agent/coding_agent.cpp agent/runtime.cpp
  bridge/api.cpp bridge/bridge.cpp bridge/catalog.cpp bridge/http_server.cpp bridge/queue.cpp bridge/request.cpp
  bridge/shells.cpp bridge/store.cpp bridge/uploads.cpp
  episode/episode.cpp episode/opened_task.cpp
  job/archives.cpp job/evaluate.cpp job/job.cpp job/job_folder.cpp job/merge.cpp job/options.cpp job/ready_tasks.cpp
  job/remote.cpp job/results.cpp
  model/messages.cpp model/model_check.cpp model/recorder.cpp model/trajectory.cpp
  report/estimates.cpp report/page.cpp report/statistics.cpp
  task/dataset.cpp task/files.cpp task/git_source.cpp task/misspelled_keys.cpp task/task_file.cpp task/toml.cpp
  trial/artifacts.cpp trial/container_calls.cpp trial/egress.cpp trial/outcome.cpp trial/task_group.cpp trial/trial.cpp
  trial/trial_policy.cpp
  PUBLIC sandboxctl_agent sandboxctl_gateway sandboxctl_group PRIVATE SQLite::SQLite3)
# Asio and Boost.Math are slow to compile, so a change to another file must not compile them again.
set_source_files_properties(bridge/http_server.cpp report/estimates.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# With Clang, Boost 1.74 would otherwise use the deprecated std::result_of.
set_source_files_properties(bridge/http_server.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_HAS_STD_INVOKE_RESULT)
target_include_directories(sandboxctl_eval SYSTEM PRIVATE ${TOML_HEADERS})
sandboxctl_embed(sandboxctl_eval candidate_script ${PROJECT_SOURCE_DIR}/scripts/candidate.sh)
sandboxctl_embed(sandboxctl_eval portable_python_script ${PROJECT_SOURCE_DIR}/scripts/portable_python.py)
foreach(part html css js)
  sandboxctl_embed(sandboxctl_eval report_${part} ${CMAKE_CURRENT_SOURCE_DIR}/report/page.${part})
endforeach()
