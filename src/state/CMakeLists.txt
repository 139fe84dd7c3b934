sandboxctl_module(state SOURCES
  background_removal.cpp folders.cpp owner_lock.cpp record.cpp
  PUBLIC sandboxctl_workspace)
