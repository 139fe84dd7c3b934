sandboxctl_module(sandbox SOURCES
  boot.cpp claim.cpp doctor.cpp fork.cpp helper.cpp host.cpp info_json.cpp keeper.cpp labels.cpp manager.cpp origin.cpp
  prepared.cpp record.cpp requests.cpp sandbox.cpp skills.cpp snapshot.cpp start.cpp starting.cpp state_folder.cpp
  sweep.cpp tools.cpp wait.cpp work.cpp pool/folder.cpp pool/handout.cpp pool/key.cpp pool/pool.cpp
  pool/refill.cpp pool/stock.cpp gateway/admission.cpp gateway/audit_folder.cpp gateway/launch.cpp gateway/plan.cpp
  gateway/service.cpp gateway/switchboard.cpp cluster/fit.cpp cluster/installation.cpp cluster/isolation.cpp
  PUBLIC sandboxctl_archive sandboxctl_gateway sandboxctl_provision)
sandboxctl_embed(sandboxctl_sandbox bridge_client ${PROJECT_SOURCE_DIR}/scripts/bridge_client.sh)
set_source_files_properties(manager.cpp PROPERTIES COMPILE_DEFINITIONS SANDBOXCTL_VERSION="${PROJECT_VERSION}")
