sandboxctl_module(workspace SOURCES
  apply.cpp attachments.cpp baseline.cpp blob_store.cpp build_context.cpp capture.cpp dockerfile.cpp edit.cpp
  fill.cpp shared_layer.cpp git_config.cpp glob.cpp history.cpp history_changes.cpp hidden_files.cpp host_tree.cpp id_mapping.cpp ignore.cpp
  ignored_files.cpp layer.cpp libgit2.cpp listing.cpp merge_base.cpp mount_apply.cpp mount_changes.cpp
  mount_syntax.cpp mounts.cpp moved_files.cpp overview.cpp patch.cpp renames.cpp repository.cpp shown.cpp idmap_dir.cpp
  stored_rows.cpp text_merge.cpp tracked.cpp mount_filter.cpp secret_files.cpp
  checkpoint/changes_since.cpp checkpoint/lower_layers.cpp checkpoint/manifest.cpp checkpoint/packs.cpp
  checkpoint/restore.cpp checkpoint/save.cpp checkpoint/saved_mount.cpp checkpoint/unapplied.cpp
  git/agent_repository.cpp git/discovery.cpp git/fetch.cpp git/git.cpp git/git_work.cpp git/graft.cpp
  git/guest_folder.cpp git/index_merge.cpp git/landed_files.cpp git/lfs.cpp git/merge_commit.cpp git/merge_plan.cpp
  git/missing_git_folder.cpp git/new_repository.cpp git/outgoing.cpp git/quarantine.cpp git/refs.cpp
  git/scratch_repository.cpp git/staged.cpp git/user_repository.cpp
  start/clean_files.cpp start/content_file.cpp start/content_scan.cpp start/file_copies.cpp start/git_defaults.cpp
  start/git_folders.cpp start/git_settings.cpp start/git_source.cpp start/guest_config.cpp start/hidden_in_git.cpp start/index_file.cpp
  start/late_scan.cpp start/outer_patterns.cpp start/repositories.cpp start/snapshot_builder.cpp
  start/snapshot_git.cpp start/start_content.cpp start/start_objects.cpp start/start_refs.cpp start/work_trees.cpp
  PUBLIC sandboxctl_client PRIVATE sandboxctl_archive sandboxctl_document ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_workspace SYSTEM PRIVATE ${LIBGIT2_INCLUDE_DIRS})
