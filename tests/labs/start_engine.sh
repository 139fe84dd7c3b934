#!/usr/bin/env bash
# Runs one engine inside a container of the image `engines`, on the socket /run/engine/socket.
#
# usage: start_engine.sh ENGINE
set -euo pipefail

# shellcheck source=tests/labs/allow_containers.sh
. /shared/allow_containers.sh
# The tests load the libgit2 and spdlog that they were built for.
echo /shared/lib >/etc/ld.so.conf.d/zz-tests.conf
ldconfig

useradd --uid 4242 --create-home --home-dir /var/lib/engine/guest guest
install -d -o guest /run/engine
ln -s /run/engine/socket /var/run/docker.sock
as_guest=(setpriv --reuid guest --regid guest --init-groups env HOME=/var/lib/engine/guest XDG_RUNTIME_DIR=/run/engine)

# These limits need no CAP_SYS_RESOURCE, and nothing here needs systemd.
cat >/etc/containers/containers.conf <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=8192:8192"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
END
dockerd=(dockerd --iptables=false --host unix:///run/engine/socket)
podman_service=(system service --time 0 unix:///run/engine/socket)

case $1 in
  docker-containerd)
    echo '{"features": {"containerd-snapshotter": true}}' >/run/daemon.json
    exec "${dockerd[@]}" --data-root /var/lib/engine/root --config-file /run/daemon.json
    ;;
  gvisor)
    # gVisor's own network needs raw sockets, and the tests need none.
    cat >/run/daemon.json <<END
{"default-runtime": "runsc",
 "runtimes": {"runsc": {"path": "runsc", "runtimeArgs": ["--network=none"]},
              "runsc-no-overlay": {"path": "runsc", "runtimeArgs": ["--network=none", "--overlay2=none"]}}}
END
    exec "${dockerd[@]}" --data-root /var/lib/engine/root --config-file /run/daemon.json
    ;;
  docker-rootless)
    exec "${as_guest[@]}" rootlesskit --copy-up /run --propagation rslave sh -c 'rm -f /run/docker /run/containerd; exec "$@"' sh \
      "${dockerd[@]}" --bridge none
    ;;
  podman) exec podman --root /var/lib/engine/root "${podman_service[@]}" ;;
  podman-rootless) exec "${as_guest[@]}" podman "${podman_service[@]}" ;;
esac
