sandboxctl_module(eval SOURCES
  bridge/api.cpp bridge/bridge.cpp bridge/catalog.cpp bridge/http_server.cpp bridge/queue.cpp bridge/request.cpp
  bridge/shells.cpp bridge/store.cpp bridge/uploads.cpp job/archives.cpp job/evaluate.cpp job/job.cpp
  job/job_folder.cpp job/options.cpp job/remote.cpp job/results.cpp task/dataset.cpp task/files.cpp task/misspelled_keys.cpp task/task_file.cpp
  task/toml.cpp trial/agent.cpp trial/artifacts.cpp trial/container_calls.cpp trial/egress.cpp trial/outcome.cpp
  trial/task_group.cpp trial/trial.cpp trial/trial_policy.cpp
  PUBLIC sandboxctl_gateway sandboxctl_group PRIVATE SQLite::SQLite3)
# Asio is slow to compile, so a change to another file must not compile it again.
set_source_files_properties(bridge/http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# With Clang, Boost 1.74 would otherwise use the deprecated std::result_of.
set_source_files_properties(bridge/http_server.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_ASIO_HAS_STD_INVOKE_RESULT)
target_include_directories(sandboxctl_eval SYSTEM PRIVATE ${TOML_HEADERS})
sandboxctl_embed(sandboxctl_eval candidate_script ${PROJECT_SOURCE_DIR}/scripts/candidate.sh)
