#include "support/servers.h"

#include <csignal>

#include "base/environment.h"
#include "base/socket.h"
#include "base/text.h"
#include "support/faulty_engine.h"

namespace sandboxctl::test {
namespace {

void run_script(const fs::path& folder, const std::string& script, const Words& arguments = {}) {
  output_of(Words{"env", "-C", folder, "bash", "-ec", script, "script"} + arguments);
}

int kill_those_naming(const fs::path& path) {
  int killed = 0;
  for (const auto& entry : fs::directory_iterator{"/proc"}) {
    const auto pid = parse_integer<pid_t>(entry.path().filename().native());
    if (pid && contains(read_text(entry.path() / "cmdline"), path.native()))
      killed += ::kill(*pid, SIGKILL) + 1;
  }
  return killed;
}

std::string own_path() { return variable("PATH").value_or(""); }

}  // namespace

std::string free_port() { return std::to_string(bound_port(listen_loopback(0).get())); }

// The files are mounted in a namespace of its own, so the machine's accounts stay as they are.
Words as_guest_account(const Rig& rig) {
  const auto id = std::to_string(guest_account);
  const auto etc = rig.folder("etc");
  write_text(etc / "passwd", "root:x:0:0::/root:/bin/sh\nguest:*:" + id + ":" + id +
                                 "::" + rig.scratch.string() + ":/bin/sh\n");
  for (const auto* name : {"subuid", "subgid"}) write_text(etc / name, "guest:2000000:65536\n");
  return {
      "unshare",
      "--mount",
      "sh",
      "-ec",
      R"(for name in passwd subuid subgid; do mount --bind "$0/$name" "/etc/$name"; done; cd /; exec "$@")",
      etc,
      "setpriv",
      "--reuid",
      id,
      "--regid",
      id,
      "--groups",
      output_of({"stat", "-Lc", "%g", real_engine_socket()})};
}

TlsFront::TlsFront(const Rig& rig, const fs::path& socket)
    : certificates(rig.folder("tls")), url("tcp://127.0.0.1:" + free_port()) {
  run_script(certificates, R"(
    make() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@"; }
    make -subj /CN=ca -keyout ca.key -out ca.pem
    make -subj /CN=client -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem
    make -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem)");
  socat_.emplace(Words{"env", "-C", certificates, "socat", "-d", "-d", "-t0.1", "-lf", "log",
                       "OPENSSL-LISTEN:" + url.substr(url.rfind(':') + 1) +
                           ",bind=127.0.0.1,fork,nodelay,cert=server.pem,key=server.key,cafile=ca.pem",
                       "UNIX-CONNECT:" + socket.string()});
  REQUIRE(eventually([&] { return contains(read_text(certificates / "log"), "listening on"); }));
}

Words TlsFront::env() const {
  return {"env", "DOCKER_HOST=" + url, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=" + certificates.string()};
}

// scripts/test.sh unpacks the package, since to install it would start a server.
Sshd::Sshd(const Rig& rig) : folder(rig.folder("ssh")) {
  run_script(folder, R"sh(
    cp -r "$1/usr" .
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    printf '%s\n' "ListenAddress 127.0.0.1:$2" "HostKey $PWD/host" "AuthorizedKeysFile $PWD/user.pub" \
      "PidFile none" "StrictModes no" "PasswordAuthentication no" "KbdInteractiveAuthentication no" \
      "KexAlgorithms curve25519-sha256" "SetEnv PATH=$(dirname "$(command -v docker)")" >sshd_config
    for part in session auth; do
      [ ! -e usr/lib/openssh/sshd-$part ] || echo "Sshd${part}Path $PWD/usr/lib/openssh/sshd-$part" >>sshd_config
    done
    chown "$3" host
    echo "[127.0.0.1]:$2 $(cat host.pub)" >known_hosts
    mkdir bin
    echo "#!/bin/sh
      exec $(command -v ssh) -F none -i $PWD/user -o UserKnownHostsFile=$PWD/known_hosts \"\$@\"" >bin/ssh
    chmod +x bin/ssh)sh",
             {SOURCE_DIR "/build/tools/openssh-server", port, std::to_string(guest_account)});
  sshd_.emplace(as_guest_account(rig) +
                Words{folder / "usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"});
  sshd_->expect("Server listening");
}

Words Sshd::env() const { return {"env", "PATH=" + (folder / "bin").string() + ":" + own_path()}; }

Podman::Podman(const Rig& rig, uid_t uid, const Words& images)
    : folder(rig.folder("p")), url("unix://" + (folder / "socket").string()) {
  // Limits that need no CAP_SYS_RESOURCE, and nothing that needs systemd.
  write_text(folder / "containers.conf", R"(
    [containers]
    default_ulimits = ["nofile=4096:4096", "nproc=8192:8192"]
    [engine]
    cgroup_manager = "cgroupfs"
    events_logger = "file"
    runtime = "runc")");
  output_of({"chown", std::to_string(uid) + ":" + std::to_string(uid), folder});
  const Words podman{"env",
                     "-i",
                     "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                     "HOME=" + folder.string(),
                     "XDG_RUNTIME_DIR=" + folder.string(),
                     "CONTAINERS_CONF=" + (folder / "containers.conf").string(),
                     "podman",
                     "--log-level",
                     "error",
                     "--root",
                     folder / "store",
                     "--runroot",
                     folder / "r",
                     "--tmpdir",
                     folder / "tmp",
                     "--network-config-dir",
                     folder / "net",
                     "--storage-driver",
                     "overlay"};
  service_ = std::make_unique<Program>((uid == 0 ? Words{} : as_guest_account(rig)) + podman +
                                       Words{"system", "service", "--time", "300", url});
  if (!eventually([&] { return fs::exists(folder / "socket"); })) FAIL(service_->finish().err);
  // Whoever may use the machine's engine may use this one.
  run_script(
      folder,
      R"(chgrp --reference "$1" socket; chmod g+rw socket; docker save "${@:3}" | docker --host "$2" load)",
      Words{real_engine_socket(), url} + images);
}

std::string Podman::docker(const Words& arguments) const {
  return output_of(Words{"docker", "--host", url} + arguments);
}

// It leaves a conmon for each exec, which would make the store again minutes later, and rootless a process
// that holds its namespaces. As root it also leaves a mount.
Podman::~Podman() {
  try {
    run({"env", "DOCKER_HOST=" + url, "bash", "-c", "docker ps -aq | xargs -r docker rm -fv"});
    service_->signal(SIGTERM);
    service_->finish();
    eventually([this] { return kill_those_naming(folder / "store") == 0; });
    for (const auto* file : {"tmp/pause.pid", "libpod/tmp/pause.pid"}) {
      if (const auto pid = parse_integer<pid_t>(read_text(folder / file))) ::kill(*pid, SIGKILL);
    }
    run({"umount", "--lazy", folder / "store/overlay"});
  } catch (const std::exception& error) {
    WARN(error.what());
  }
}

Dockerd::Dockerd(const Rig& rig, const std::string& image)
    : folder(rig.folder("d")), url("unix://" + (folder / "socket").string()) {
  write_text(folder / "daemon.json", R"({"bridge": "none", "iptables": false, "ip-forward": false,
    "storage-driver": "vfs", "log-level": "error"})");
  start();
  run_script(folder, R"(docker save "$2" | docker --host "$1" load)", {url, image});
}

Dockerd::~Dockerd() {
  try {
    stop();
  } catch (const std::exception& error) {
    WARN(error.what());
  }
}

void Dockerd::restart() {
  stop();
  start();
}

// With an empty /run it cannot find the machine's containerd, and starts its own.
void Dockerd::start() {
  daemon_ = std::make_unique<Program>(
      Words{"unshare", "--net", "--mount", "--propagation", "slave", "sh", "-ec",
            R"(mount -t tmpfs none /run; cd "$0"; export PATH=/usr/sbin:/usr/bin:/sbin:/bin
               exec dockerd --config-file daemon.json --data-root "$0/data" --host "$1")",
            folder, url});
  if (!eventually([&] { return run({"docker", "--host", url, "version"}).status == 0; })) {
    daemon_->signal(SIGTERM);
    FAIL(daemon_->finish().err);
  }
}

void Dockerd::stop() {
  daemon_->signal(SIGTERM);
  daemon_->finish();
}

}  // namespace sandboxctl::test
