sandboxctl_module(engine
  SOURCES connect.cpp pump.cpp docker/api.cpp docker/config_file.cpp docker/credentials.cpp docker/docker_engine.cpp
    docker/endpoint.cpp docker/formats.cpp docker/podman.cpp docker/proxies.cpp docker/pull.cpp docker/transport.cpp
  PUBLIC sandboxctl_base
  PRIVATE sandboxctl_document sandboxctl_http sandboxctl_wire Threads::Threads)
target_sources(sandboxctl_engine PRIVATE kubernetes/api.cpp kubernetes/credentials.cpp kubernetes/exec.cpp
  kubernetes/kubeconfig.cpp kubernetes/kubernetes_engine.cpp kubernetes/nameplates.cpp
  kubernetes/network_policies.cpp kubernetes/pods.cpp kubernetes/watch.cpp)
set_target_properties(sandboxctl_engine PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
