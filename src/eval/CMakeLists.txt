# The library that users link to: the top of the stack. Its only headers are those in include/.
add_library(sandboxctl STATIC
  task/compose.cpp task/dataset.cpp task/files.cpp task/task_file.cpp task/toml.cpp task/variables.cpp
  trial/agent.cpp trial/alarm.cpp trial/artifacts.cpp trial/border.cpp trial/container.cpp trial/disk_watch.cpp
  trial/egress.cpp trial/images.cpp trial/outcome.cpp trial/stage.cpp trial/trial.cpp
  job/archives.cpp job/evaluate.cpp job/job.cpp job/job_folder.cpp job/options.cpp job/remote.cpp job/results.cpp
  bridge/api.cpp bridge/bridge.cpp bridge/catalog.cpp bridge/http_server.cpp bridge/queue.cpp bridge/request.cpp
  bridge/shells.cpp bridge/store.cpp bridge/uploads.cpp)
add_library(sandboxctl::sandboxctl ALIAS sandboxctl)
target_include_directories(sandboxctl PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(sandboxctl SYSTEM PRIVATE ${TOML_HEADERS} ${SQLite3_INCLUDE_DIRS})
target_compile_features(sandboxctl PUBLIC cxx_std_20)
target_link_libraries(sandboxctl PRIVATE sandboxctl_sandbox)
sandboxctl_embed(sandboxctl candidate_script ${PROJECT_SOURCE_DIR}/scripts/candidate.sh)
