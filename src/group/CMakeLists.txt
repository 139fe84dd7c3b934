sandboxctl_module(group SOURCES
  compose.cpp disk_watch.cpp group.cpp images.cpp service_container.cpp variables.cpp
  PUBLIC sandboxctl_api)
