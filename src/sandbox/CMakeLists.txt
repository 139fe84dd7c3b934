# The library that users link to. Its only headers are those in include/.
add_library(sandboxctl STATIC
  boot.cpp claim.cpp doctor.cpp fork.cpp helper.cpp host.cpp info_json.cpp keeper.cpp labels.cpp manager.cpp origin.cpp
  prepared.cpp record.cpp requests.cpp sandbox.cpp skills.cpp snapshot.cpp start.cpp starting.cpp state_folder.cpp
  sweep.cpp tools.cpp wait.cpp work.cpp pool/folder.cpp pool/handout.cpp pool/key.cpp pool/pool.cpp
  pool/refill.cpp pool/stock.cpp gateway/admission.cpp gateway/audit_folder.cpp gateway/launch.cpp gateway/plan.cpp
  gateway/service.cpp)
add_library(sandboxctl::sandboxctl ALIAS sandboxctl)
target_include_directories(sandboxctl PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(sandboxctl PUBLIC cxx_std_20)
target_link_libraries(sandboxctl PRIVATE sandboxctl_archive sandboxctl_gateway sandboxctl_provision)
set_source_files_properties(manager.cpp PROPERTIES COMPILE_DEFINITIONS SANDBOXCTL_VERSION="${PROJECT_VERSION}")
