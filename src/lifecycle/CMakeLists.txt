sandboxctl_module(lifecycle SOURCES
  checkpoint/commits.cpp checkpoint/fork.cpp checkpoint/restorer.cpp checkpoint/rollback.cpp checkpoint/store.cpp
  checkpoint/take.cpp locked_sandbox.cpp resume.cpp work/checkpoints.cpp
  container_request.cpp context.cpp launch.cpp pending_sandbox.cpp snapshot.cpp start.cpp stop.cpp
  sweep.cpp tools.cpp watchdog.cpp gateway/admission.cpp gateway/audit_folder.cpp gateway/process.cpp gateway/plan.cpp gateway/rule_changes.cpp
  group/group_file.cpp group/launch.cpp group/link.cpp group/loaded_project.cpp group/plan.cpp group/plan_mounts.cpp
  group/project_start.cpp group/service_command.cpp group/sidecars.cpp group/user_env.cpp
  image/base_image.cpp image/prepared.cpp image/source.cpp pool/acquire.cpp pool/folder.cpp pool/key.cpp pool/refill.cpp
  pool/refill_process.cpp work/access.cpp work/export.cpp work/history.cpp work/reader.cpp work/saved.cpp
  work/saving.cpp work/session.cpp work/storage.cpp work/summary.cpp
  PUBLIC sandboxctl_archive sandboxctl_backend sandboxctl_policy sandboxctl_project)
sandboxctl_embed(sandboxctl_lifecycle bridge_client ${PROJECT_SOURCE_DIR}/scripts/bridge_client.sh)
