// What a pod is made of, and what is said when the cluster will not run it.
#include "base/rollback.h"
#include "base/text.h"
#include "support/cluster.h"

namespace sandboxctl::test {
namespace {

Spec with_network(const Rig& rig, const Spec& spec = {}) {
  auto whole = rig.complete(spec);
  whole.network = "open";
  return whole;
}

std::string network_policy(const std::string& name, const std::string& spec) {
  return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name +
         "}, spec: " + spec + "}";
}

}  // namespace

TEST_CASE("by default a pod reaches another only where that is allowed") {
  const Rig rig;
  // This cluster has no route between the pods of two nodes.
  const Labels one_node{{"kubernetes.io/hostname", "one"}};
  auto server = rig.manager.start(with_network(rig, {.image = busybox, .node_selector = one_node}));
  const auto address =
      sh(server,
         "printf found >/tmp/page; httpd -p 8000 -h /tmp; httpd -p 8001 -h /tmp; printf %s $(hostname -i)");
  const auto start_allowing = [&](const Rig& own, const Words& allowed) {
    auto spec = own.complete({.image = busybox, .node_selector = one_node, .allow_hosts = allowed});
    spec.network = Spec{}.network;
    return own.manager.start(spec);
  };
  const auto reaches = [&](Sandbox& box, const std::string& port) {
    return box.shell("timeout 4 wget -q -O- http://" + address + ":" + port + "/page").out == "found";
  };
  const Rig first, second;
  auto plain = start_allowing(first, {});
  auto allowed = start_allowing(second, {address + ":8000"});
  // A start waits for a name server to answer under its policy, and this cluster has none.
  REQUIRE(eventually([&] { return reaches(allowed, "8000"); }));
  CHECK_FALSE(reaches(allowed, "8001"));
  CHECK_FALSE(reaches(plain, "8000"));
  CHECK(reaches(server, "8001"));

  kubectl({"apply", "-f", "-"}, network_policy(rig.name, "{podSelector: {matchLabels: {own: " + rig.name +
                                                             "}}, policyTypes: [Egress]}"));
  const Rollback remove{[&] { kubectl({"delete", "networkpolicy", rig.name}); }};
  const Rig other;
  auto spec = other.complete({.labels = {{"own", rig.name}}});
  spec.network = Spec{}.network;
  CHECK_FAILS(other.manager.start(spec), "already decides what it reaches");
}

TEST_CASE("a pod has what the spec asks for and no token, and owns what is made for it") {
  const Rig rig;
  kubectl({"apply", "-f", "-"},
          "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}");
  write_text(rig.scratch / "sandbox.yaml", R"(
labels: {team: red}
runtime: plain
cpus: 0.25
memory: 64MiB
shm_size: 2MiB
ttl: 1h
workdir: /tmp/$(HOME)$$
pull_secrets: registry-login
node_selector: {kubernetes.io/hostname: two}
tolerations: [gpu, "pool=agents:NoSchedule"])");
  auto box = rig.start(load_spec(rig.scratch / "sandbox.yaml"));
  const auto pod = object_in_cluster(box.info().container_id);
  const auto& spec = pod.at("spec");
  CHECK(pod.at("metadata").at("labels").at("team") == "red");
  CHECK((spec.at("nodeName") == "two" && spec.at("runtimeClassName") == "plain"));
  CHECK((spec.at("enableServiceLinks") == false && spec.at("activeDeadlineSeconds") == 3900));
  CHECK(spec.at("imagePullSecrets").dump() == R"([{"name":"registry-login"}])");
  CHECK_THAT(spec.at("tolerations").dump(),
             Has(R"({"key":"gpu","operator":"Exists"})") &&
                 Has(R"({"effect":"NoSchedule","key":"pool","operator":"Equal","value":"agents"})"));
  CHECK(spec.at("containers").at(0).at("resources").at("limits").dump() ==
        R"({"cpu":"250m","memory":"67108864"})");
  CHECK(sh(box, "pwd; df -k --output=size /dev/shm | tail -1 | tr -dc 0-9") == "/tmp/$(HOME)$$\n2048");
  CHECK(as_root(box, "grep -c -e secrets -e ' /dev/termination-log' /proc/mounts; :") == "0\n");

  const auto made = objects_of(rig);
  CHECK(split(trim(made), '\n').size() == 3);
  for (const auto name : split(trim(made), '\n')) {
    if (name.starts_with("pod/")) continue;
    CHECK(object_in_cluster(std::string{name}).at("metadata").at("ownerReferences").at(0).at("uid") ==
          pod.at("metadata").at("uid"));
  }
  box.stop();
  CHECK(eventually([&] { return objects_of(rig).empty(); }));
}

TEST_CASE("what cannot work on a cluster is refused by name, before anything is made") {
  const Rig rig;
  const auto work = rig.folder("work");
  const auto refusal = [](const std::string& what) {
    return "unsupported: " + what + " cannot work on Kubernetes";
  };
  CHECK_FAILS(rig.start({.mounts = {{.host = work, .mode = MountMode::rw}}}), refusal("an rw mount"));
  CHECK_FAILS(rig.start({.mounts = {{.host = work, .mode = MountMode::ro}}}), refusal("an ro mount"));
  CHECK_FAILS(rig.start({.publish = {{80}}}), refusal("--publish"));
  CHECK_FAILS(rig.start({.run_entrypoint = true}), refusal("--run-entrypoint"));
  CHECK_FAILS(rig.start({.pids = 100}), refusal("--pids"));
  CHECK_FAILS(rig.manager.prepare(rig.complete({})), refusal("a prepared image"));
  CHECK_FAILS(rig.start({.tolerations = {"a:Never"}}), "'a:Never' is not a toleration");
  write_text(work / "task.toml", "");
  write_text(work / "instruction.md", "");
  for (const auto* file : {"environment/Dockerfile", "solution/solve.sh", "tests/test.sh"})
    write_text(rig.folder("work" / fs::path{file}.parent_path()) / fs::path{file}.filename(), "");
  CHECK_FAILS(rig.manager.evaluate({.tasks = work, .oracle = true, .jobs = rig.scratch / "jobs"}),
              refusal("the Dockerfile of the task 'work'"));
  CHECK((objects_of(rig).empty() && !fs::exists(rig.scratch / "jobs")));

  auto box = rig.manager.start(with_network(rig, {.mounts = {{work}}}));
  CHECK(box.info().mounts.at(0).mode == MountMode::copy);
  CHECK_FAILS(box.snapshot("a"), refusal("a snapshot"));
  CHECK_FAILS(box.fork(1), refusal("a fork"));
}

TEST_CASE("a pod that cannot start gives the cluster's reason, and leaves nothing") {
  const Rig rig;
  // Were a reason not given at once, the test would run out of time.
  CHECK_FAILS(rig.start({.image = "absent", .start_timeout = 1h}), "image_not_found");
  auto pulled = rig.complete({.image = "127.0.0.1:1/absent", .start_timeout = 1h});
  pulled.pull = PullPolicy::missing;
  CHECK_THAT(failure_of([&] { rig.manager.start(pulled).stop(); }),
             Has("ErrImagePull") && Has("connection refused"));
  CHECK_FAILS(rig.start({.memory = 900 * GiB, .start_timeout = 12s}), "2 Insufficient memory");
  CHECK_FAILS(rig.start({.platform = "linux/arm64", .start_timeout = 12s}),
              "didn't match Pod's node affinity");
  CHECK_FAILS(rig.start({.cap_add = {"SYS_ADMIN"}}), R"(violates PodSecurity "baseline)");
  CHECK_FAILS(rig.start({.runtime = "absent"}), R"(RuntimeClass "absent" not found)");
  CHECK(eventually([&] { return objects_of(rig).empty(); }));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a pod that is evicted or killed for memory gives the cluster's reason") {
  const Rig rig;
  auto box = rig.manager.start(
      with_network(rig, {.mounts = {{rig.folder("work")}}, .memory = 32 * MiB, .shm_size = GiB}));
  if (GENERATE(true, false)) {
    // On cgroups v1 the kernel kills one process, so the server is made the likeliest.
    CHECK_FAILS(as_root(box,
                        "echo 1000 >/proc/1/oom_score_adj; echo 0 >/proc/$$/oom_score_adj; exec head -c 200M "
                        "/dev/zero >/dev/shm/hog"),
                "OOMKilled");
    CHECK_THAT(rig.manager.logs(rig.name), Has("OOMKilled"));
    CHECK_FAILS(box.diff(), "are lost");
    box.stop();
  } else {
    const auto pod = box.info().container_id.substr(4);
    const auto evict = [&](Stream, std::string_view) {
      kubectl({"create", "--raw", "/api/v1/namespaces/sandboxes/pods/" + pod + "/eviction", "-f", "-"},
              R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": ")" + pod + "\"}}");
    };
    CHECK_FAILS(box.shell("echo ready; sleep 300", {.on_output = evict}), "EvictionByEvictionAPI");
  }
}

TEST_CASE("packages and tools install at the start, also in a pool, and nothing of that goes on running") {
  const Rig rig;
  Tool tool{.name = "greeter"};
  tool.packages = {{"debian", {"hello"}}};
  tool.install = {
      {"default", {": </dev/tcp/$KUBERNETES_SERVICE_HOST/443; setsid sleep 300 >/dev/null 2>&1 &"}}};
  tool.verify = {{"default", {"hello"}}};
  const auto spec =
      rig.complete({.image = apt, .env = {{"A", "1"}}, .packages = {"cscope"}, .tools = {tool}});
  std::optional<Pool> pool;
  if (GENERATE(false, true)) pool.emplace(rig.manager.pool(spec, {.size = 1}));
  auto box = rig.manager.start(spec);
  CHECK(sh(box, counting("hello; command -v cscope; echo $A; count sleep")) ==
        "Hello, world!\n/usr/bin/cscope\n1\n0\n");
  CHECK(box.shell("timeout 1 bash -c ': </dev/tcp/$KUBERNETES_SERVICE_HOST/443'").exit_code == 124);
}

TEST_CASE("a policy that would let traffic through refuses a sandbox that is to have none") {
  const Rig rig;
  const Namespace place{rig};
  place.apply(network_policy("not-these",
                             "{podSelector: {matchExpressions: [{key: sandboxctl.network, operator: "
                             "NotIn, values: [none]}]}, egress: [{}]}"));
  place.apply(network_policy("team", "{podSelector: {matchLabels: {team: red}}, egress: [{}]}"));
  CHECK_FAILS(place.manager.start(rig.complete({.labels = {{"team", "red"}}})),
              "the NetworkPolicy 'team' allows");
}

TEST_CASE("a pod that reaches nothing to begin with starts only if a policy accounts for that") {
  const Rig rig;
  const std::string direction = GENERATE("Egress", "Ingress");
  // The stand-in for a network plugin cuts both ways for either.
  kubectl({"apply", "-f", "-"}, network_policy(rig.name, "{podSelector: {matchLabels: {test: " + rig.name +
                                                             "}}, policyTypes: [" + direction + "]}"));
  Tool wait{.name = "wait"};
  wait.install = {
      {"default", {"while timeout 1 bash -c ': </dev/tcp/$KUBERNETES_SERVICE_HOST/443'; do :; done"}}};
  CHECK_FAILS(rig.start({.labels = {{"test", rig.name}}, .tools = {wait}}),
              direction == "Egress" ? "no error" : "cannot be checked");
  kubectl({"delete", "networkpolicy", rig.name});
}

TEST_CASE("a quota's refusal is told, and frees the name") {
  const Rig rig;
  const Namespace place{rig};
  place.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}");
  REQUIRE(eventually([&] { return contains(kubectl({"-n", place.name, "get", "quota"}), "pods: 0/0"); }));
  for (int round = 0; round < 2; ++round)
    CHECK_FAILS(place.manager.start(rig.complete({})), "exceeded quota");
}

}  // namespace sandboxctl::test
