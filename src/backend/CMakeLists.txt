sandboxctl_module(backend SOURCES
  backend.cpp builder.cpp exec_backend.cpp image_config.cpp labels.cpp limits.cpp network_rules.cpp ready_fifo.cpp
  artifact.cpp steps.cpp docker/api.cpp docker/build.cpp
  docker/config_file.cpp docker/credentials.cpp docker/docker_backend.cpp docker/endpoint.cpp
  docker/formats.cpp docker/group_network.cpp docker/images.cpp docker/launch.cpp docker/podman.cpp docker/proxies.cpp
  docker/public_network.cpp docker/pull.cpp docker/temp_container.cpp docker/transport.cpp
  kubernetes/api.cpp kubernetes/credentials.cpp kubernetes/exec.cpp kubernetes/isolation.cpp kubernetes/kubeconfig.cpp
  kubernetes/group_network.cpp kubernetes/registry_builder.cpp
  kubernetes/kubernetes_backend.cpp kubernetes/launch.cpp kubernetes/name_config_maps.cpp
  kubernetes/network_policies.cpp kubernetes/pods.cpp kubernetes/volume_claims.cpp kubernetes/watch.cpp
  local/bundle.cpp local/cgroups.cpp local/compact_filter.cpp local/containers.cpp local/helper.cpp local/launch.cpp local/local_backend.cpp
  local/network.cpp local/runtime.cpp local/runtime_config.cpp local/seccomp.cpp local/store.cpp
  local/user_namespace.cpp local/images/archive.cpp local/images/checkpoints.cpp local/images/images.cpp local/images/layer_reader.cpp
  local/images/layers.cpp local/images/manifest.cpp local/images/other_engines.cpp local/images/pull.cpp
  local/images/reference.cpp local/images/registry.cpp
  PUBLIC sandboxctl_provision sandboxctl_spec sandboxctl_state sandboxctl_layer
  PRIVATE sandboxctl_archive Threads::Threads)
