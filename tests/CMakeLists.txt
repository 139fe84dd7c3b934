find_package(Catch2 REQUIRED)

add_library(test_support STATIC
  support/arm64_engine.cpp support/caller.cpp support/cluster.cpp support/faulty_engine.cpp support/local_engine.cpp
  support/memory_backend.cpp support/program.cpp support/proxy_rig.cpp support/raw_http.cpp support/relay.cpp
  support/remains.cpp support/rig.cpp support/servers.cpp support/shell_cases.cpp support/web_server.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC sandboxctl::sandboxctl sandboxctl_eval Catch2::Catch2 Threads::Threads)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BINARY_DIR="${PROJECT_BINARY_DIR}" CATCH_MAJOR=${Catch2_VERSION_MAJOR})

set(unit_tests
  unit/client_test unit/duplex_test unit/ignore_test unit/kubernetes_test unit/local_engine_test
  unit/memory_lifecycle_test unit/parsing_test unit/policy_test unit/project_test
  unit/proxy_test unit/source_control_test unit/spec_file_test unit/task_test unit/text_merge_test unit/text_test
  unit/terminal_output_test unit/tool_file_test unit/tree_test unit/wire_test)
set(system_tests
  system/agent_test system/login_test system/compose_test system/devcontainer_test
  system/apply_test system/checkpoint_test system/checkpoint_fault_test system/checkpoint_property_test system/resume_test
  system/build_test system/cli_test system/command_test system/completion_test system/copy_test
  system/death_test system/doctor_test system/engine_test system/episode_test system/eval_test system/file_test system/freeze_test
  system/gateway_test system/git_folder_test system/git_work_test system/hidden_files_test system/hostile_shell_test
  system/http_api_test
  system/image_test system/isolation_test system/lfs_filter_test system/lifecycle_test system/limit_test
  system/load_test system/lost_work_test system/merge_files_test system/mount_test system/no_loss_property_test
  system/ownership_test system/package_test system/pool_test system/port_test system/prepare_test
  system/prepared_image_test system/privilege_test system/process_test system/public_network_test
  system/pull_test system/readme_test system/rename_test system/saved_work_test system/shell_case_test system/snapshot_test system/idmap_dir_test
  system/start_failure_test system/terminal_test system/tool_test system/undo_test system/wait_test
  system/workspace_property_test system/workspace_test)
# The system tests run on the local engine, which is quicker, and the labs run them on Docker. These files always run on
# Docker, and so does a case that is marked [docker] because it needs Docker's own commands or API. A case that is marked
# [local] shows a limit that only the local engine meets.
set(only_on_docker build_test engine_test idmap_dir_test pull_test start_failure_test)
set(also_on_docker death_test doctor_test gateway_test isolation_test lifecycle_test lost_work_test
  mount_test ownership_test port_test prepare_test public_network_test saved_work_test workspace_test)
set(extended_tests
  extended/builder_test extended/compose_parity_test
  extended/arm64_test extended/conformance_test extended/crowd_test extended/distribution_test extended/fault_test
  extended/local_test extended/outage_test extended/podman_test extended/restart_test)
set(cluster_tests cluster/cluster_access_test cluster/cluster_lifetime_test cluster/cluster_outage_test
  cluster/cluster_pod_test cluster/cluster_suite_test)

# Those in which the library, or its caller, has several threads.
if(SANDBOXCTL_SANITIZE_THREADS)
  set(unit_tests unit/client_test)
  set(system_tests system/command_test system/episode_test system/eval_test system/gateway_test system/load_test system/pool_test
    system/port_test)
else()
  set(server_parts shell_server_core)
endif()
if(SANDBOXCTL_SANITIZE OR SANDBOXCTL_SANITIZE_THREADS)
  set(extended_tests)
  set(cluster_tests)
  # [plain] marks what a sanitized server cannot do: run without libc, or keep within a figure for memory or the timeout.
  set(excluded "~[plain]")
endif()

foreach(program owner pool_owner)
  add_executable(test_${program} support/${program}.cpp)
  target_link_libraries(test_${program} PRIVATE sandboxctl::sandboxctl)
endforeach()

set(sources ${unit_tests} ${system_tests} ${extended_tests} ${cluster_tests})
list(TRANSFORM sources APPEND .cpp)
add_executable(sandboxctl_tests support/main.cpp ${sources})
target_link_libraries(sandboxctl_tests PRIVATE test_support ${server_parts})
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-sanitize=all)
add_dependencies(sandboxctl_tests sandboxctl_cli example_agent_loop test_owner test_pool_owner)
# Tests wait on the engine, not on their own code, and compile several times faster this way.
target_compile_options(sandboxctl_tests PRIVATE -O0 -fno-sanitize=undefined)
target_compile_options(test_support PRIVATE -O0 -fno-sanitize=undefined)

# Adds the cases of one file that have `tags`.
function(add_cases test file tags label)
  add_test(NAME ${test} COMMAND sandboxctl_tests --filenames-as-tags "[#${file}]${tags}")
  set_tests_properties(${test} PROPERTIES LABELS ${label})
  if(test MATCHES "^local_${file}")
    set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED local_store ENVIRONMENT ${local_engine})
  endif()
  # Fork bombs would starve the other tests, and those would slow an engine that has 5 s.
  if(file MATCHES "^(limit|death)_test$")
    set_tests_properties(${test} PROPERTIES RUN_SERIAL ON)
  endif()
endfunction()

# Like the images in Docker, this store is kept for the next run, and all presets share it.
string(MD5 checkout ${PROJECT_SOURCE_DIR})
set(local_engine SANDBOXCTL_ENGINE=local:///tmp/sandboxctl-test-store-${checkout})
set(images bare debian devcontainer apt)
if(NOT SANDBOXCTL_SANITIZE)
  list(APPEND images tiny busybox musl distroless)
endif()
add_test(NAME local_store
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/fill_store.sh $<TARGET_FILE:sandboxctl_cli> ${images})
set_tests_properties(local_store PROPERTIES FIXTURES_SETUP local_store ENVIRONMENT ${local_engine} LABELS system)

foreach(path IN LISTS unit_tests extended_tests cluster_tests)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  add_cases(${name} ${name} "~[lab]" ${folder})
endforeach()

foreach(path IN LISTS system_tests)
  get_filename_component(name ${path} NAME)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path}.cpp)
  file(STRINGS ${path}.cpp docker_cases REGEX "\\[docker\\]")
  if(name IN_LIST only_on_docker OR SANDBOXCTL_SANITIZE_THREADS)
    set(test ${name})
    set(tags "~[lab]")
  else()
    set(test local_${name})
    set(tags "~[lab]~[docker]")
  endif()
  add_cases(${test} ${name} "${tags}${excluded}" system)
  if(excluded)
    continue()
  endif()
  if(name IN_LIST also_on_docker)
    add_cases(${name} ${name} "~[lab]~[local]" docker)
  elseif(NOT name IN_LIST only_on_docker)
    add_cases(lab_docker_${name} ${name} "~[docker]~[lab]~[local]" lab)
    if(docker_cases)
      add_cases(${name} ${name} "[docker]~[lab]" docker)
    endif()
  endif()
endforeach()
if(SANDBOXCTL_SANITIZE_THREADS)
  return()
endif()
set_tests_properties(local_shell_case_test local_git_work_test local_ownership_test PROPERTIES COST 1000)
if(SANDBOXCTL_SANITIZE)
  return()
endif()
# [lab] marks a test that takes minutes, such as one that runs whole files of other tests on another engine.
foreach(name podman_test arm64_test load_test local_test)
  add_test(NAME lab_${name} COMMAND sandboxctl_tests --filenames-as-tags "[#${name}][lab]")
  set_tests_properties(lab_${name} PROPERTIES LABELS lab TIMEOUT 1800)
endforeach()
add_cases(local_checkpoint_property_test_long checkpoint_property_test "[lab]" lab)
add_cases(local_conformance_test conformance_test "" extended)
set_tests_properties(fault_test distribution_test compose_parity_test local_test PROPERTIES LABELS lab)
# The longest start first, so that none is left running alone at the end.
set_tests_properties(outage_test conformance_test PROPERTIES COST 2000)
set_tests_properties(crowd_test PROPERTIES RUN_SERIAL ON)

set(cluster_script ${PROJECT_SOURCE_DIR}/scripts/cluster.sh)
set(cluster_folder ${PROJECT_BINARY_DIR}/cluster)
add_test(NAME cluster_up COMMAND sh -c [["$0" down "$1" && exec "$0" up "$@"]] ${cluster_script} ${cluster_folder}
  sandboxctl-local/apt sandboxctl-local/bare sandboxctl-local/debian sandboxctl-local/devcontainer
  sandboxctl-local/busybox sandboxctl-local/distroless)
add_test(NAME cluster_down COMMAND ${cluster_script} down ${cluster_folder})
set_tests_properties(cluster_up PROPERTIES LABELS cluster FIXTURES_SETUP cluster)
set_tests_properties(cluster_down PROPERTIES LABELS cluster FIXTURES_CLEANUP cluster)
# scripts/checks/python.sh installs the frameworks. From the cluster's network none of them can report home.
set(tools ${PROJECT_BINARY_DIR}/tools)
set(cluster_pytest ${cluster_script} run ${cluster_folder} ${tools}/frameworks/bin/pytest --quiet -p no:cacheprovider)
add_test(NAME cluster_adapter_test COMMAND ${cluster_pytest} tests/python/test_adapters_without_docker.py)
add_test(NAME cluster_gateway_test COMMAND ${cluster_pytest} tests/python/test_gateway.py
  tests/python/test_source_control.py -k "not no_secret_is_anywhere")
# The search of memory needs SYS_PTRACE, which Pod Security `baseline` refuses to all but the administrator.
add_test(NAME cluster_secret_test COMMAND env KUBECONFIG=${cluster_folder}/admin.yaml ${cluster_pytest}
  tests/python/test_gateway.py -k no_secret_is_anywhere)
add_test(NAME cluster_serve_test COMMAND ${cluster_pytest} tests/python/test_serve_sdk.py -k "not template")
set(cluster_python_tests cluster_serve_test cluster_adapter_test cluster_gateway_test cluster_secret_test)
set_tests_properties(${cluster_python_tests} PROPERTIES LABELS cluster
  ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${tools}/frameworks/bin;PYTHONPYCACHEPREFIX=set:${tools}/pycache")
list(APPEND cluster_tests ${cluster_python_tests})
list(TRANSFORM cluster_tests REPLACE ".*/" "")
set_tests_properties(${cluster_tests} PROPERTIES FIXTURES_REQUIRED cluster
  ENVIRONMENT "KUBECONFIG=${cluster_folder}/kubeconfig;SANDBOXCTL_ENGINE=k8s://")
# It turns off the enforcement, and ends a node.
list(REMOVE_ITEM cluster_tests cluster_outage_test)
set_tests_properties(cluster_outage_test PROPERTIES DEPENDS "${cluster_tests}")
