sandboxctl_module(group SOURCES checkpoint.cpp disk_watch.cpp group.cpp images.cpp service_container.cpp PUBLIC sandboxctl_api)
