sandboxctl_module(project SOURCES
  compose.cpp compose_mounts.cpp compose_network.cpp compose_service.cpp compose_tree.cpp devcontainer.cpp
  devcontainer_keys.cpp feature.cpp node.cpp project.cpp
  PUBLIC sandboxctl_backend PRIVATE sandboxctl_archive)
