sandboxctl_module(lifecycle SOURCES
  checkpoint.cpp container_request.cpp context.cpp launch.cpp pending_sandbox.cpp snapshot.cpp start.cpp stop.cpp
  sweep.cpp tools.cpp gateway/admission.cpp gateway/audit_folder.cpp gateway/process.cpp gateway/plan.cpp
  image/base_image.cpp image/prepared.cpp pool/acquire.cpp pool/folder.cpp pool/key.cpp pool/refill.cpp
  pool/refill_process.cpp work/access.cpp work/export.cpp work/history.cpp work/reader.cpp work/saved.cpp
  work/saving.cpp work/session.cpp work/storage.cpp work/summary.cpp
  PUBLIC sandboxctl_archive sandboxctl_backend sandboxctl_policy)
sandboxctl_embed(sandboxctl_lifecycle bridge_client ${PROJECT_SOURCE_DIR}/scripts/bridge_client.sh)
