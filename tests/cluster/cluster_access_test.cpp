// The ways to be known to a cluster.
#include "base/text.h"
#include "support/cluster.h"

namespace sandboxctl::test {
namespace {

std::string api_address() { return std::string{split(read_text(cluster_file("addresses")), ' ').front()}; }

Finished run_as(const Rig& rig, const std::string& user, const Words& arguments = {"ls"},
                const std::string& more_of_cluster = "certificate-authority: ca.crt") {
  for (const auto* file : {"ca.crt", "token", "tester.crt", "tester.key"})
    fs::copy(cluster_file(file), rig.scratch, fs::copy_options::skip_existing);
  write_text(
      rig.scratch / "config",
      "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u, namespace: sandboxes}}]\n"
      "clusters: [{name: c, cluster: {server: 'https://" +
          api_address() + ":6443', " + more_of_cluster + "}}]\nusers: [{name: u, user: " + user + "}]");
  return run(Words{"env", "KUBECONFIG=" + (rig.scratch / "config").string()} + rig.cli(arguments));
}

void write_plugin(const Rig& rig, const std::string& script) {
  write_text(rig.scratch / "plugin", "#!/bin/bash\ncd \"${0%/*}\"\n" + script);
  fs::permissions(rig.scratch / "plugin", fs::perms::owner_all);
}

}  // namespace

TEST_CASE("a token file, a client certificate and an impersonation each let a user in") {
  const Rig rig;
  CHECK(run_as(rig, "{tokenFile: token}").status == 0);
  CHECK(run_as(rig, "{client-certificate: tester.crt, client-key: tester.key}").status == 0);
  CHECK_THAT(run_as(rig, "{token: wrong}").err, Has("401") && Has("log in again"));
  CHECK_THAT(run_as(rig, "{token: " + read_text(cluster_file("admin.token")) + ", as: nobody}").err,
             Has(R"(User "nobody" cannot list)"));
}

TEST_CASE("the server's certificate is verified, under the name that the kubeconfig gives") {
  const Rig rig;
  const auto with = [&](const std::string& settings) {
    return run_as(rig, "{tokenFile: token}", {"ls"}, settings);
  };
  CHECK_THAT(with("").err, Has("certificate"));
  CHECK(with("insecure-skip-tls-verify: true").status == 0);
  CHECK(with("certificate-authority: ca.crt, tls-server-name: kubernetes").status == 0);
  CHECK_THAT(with("certificate-authority: ca.crt, tls-server-name: other").err, Has("'other'"));
}

TEST_CASE("a plugin gives a token or a certificate, and runs again only if that is refused") {
  const Rig rig;
  const std::string user =
      "{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [one], "
      "provideClusterInfo: "
      "true, env: [{name: SET, value: two}]}}";
  write_plugin(rig, R"sh(
    token=$(cat token); [ -e runs ] || token=stale
    echo "$1 $SET $KUBERNETES_EXEC_INFO" >>runs
    echo "{\"status\": {\"token\": \"$token\", \"expirationTimestamp\": \"2099-01-01T00:00:00Z\"}}")sh");
  CHECK(run_as(rig, user, {"run", "--image", bare, "-c", "echo in"}).out == "in\n");
  const auto runs = read_text(rig.scratch / "runs");
  CHECK(std::ranges::count(runs, '\n') == 2);
  CHECK_THAT(runs, Has("one two {") && Has(api_address()) && Has("ExecCredential"));

  const wire::Json status{{"clientCertificateData", read_text(cluster_file("tester.crt"))},
                          {"clientKeyData", read_text(cluster_file("tester.key"))}};
  write_plugin(rig, "echo " + shell_quote(wire::dump({{"status", status}})));
  CHECK(run_as(rig, user).status == 0);
  write_plugin(rig, "echo secret; echo session expired >&2; exit 3");
  CHECK_THAT(run_as(rig, user).err, Has("status 3: session expired") && !Has("secret"));
}

TEST_CASE("the gateway's process finds a kubeconfig that was named from the caller's folder") {
  const Rig rig;
  CHECK(output_of(Words{"env", "-C", cluster_file(""), "KUBECONFIG=kubeconfig"} +
                  rig.cli(Words{"run", "--provider", "none", "-c", "echo in"} + rig.spec_flags())) == "in");
}

TEST_CASE("in a pod, its service account serves") {
  const Rig rig;
  const Namespace place{rig};
  kubectl({"-n", place.name, "create", "rolebinding", "own", "--role", "sandboxctl", "--serviceaccount",
           place.name + ":default"});
  const auto account = rig.folder("run/secrets/kubernetes.io/serviceaccount");
  write_text(account / "token", kubectl({"-n", place.name, "create", "token", "default"}));
  write_text(account / "namespace", place.name);
  fs::copy(cluster_file("ca.crt"), account);
  const Words as_in_pod{"unshare",
                        "--mount",
                        "sh",
                        "-ec",
                        R"(mount --bind "$0" /var/run; exec "$@")",
                        rig.scratch / "run",
                        "env",
                        "KUBECONFIG=/absent",
                        "KUBERNETES_SERVICE_HOST=" + api_address(),
                        "KUBERNETES_SERVICE_PORT=6443"};
  // The stand-in for a network plugin enforces no policy in this namespace.
  output_of(as_in_pod + rig.cli({"start", "--name", rig.name, "--image", bare, "--network", "open"}));
  CHECK(place.manager.attach(rig.name).shell("true").ok());
  place.manager.stop(rig.name);
}

TEST_CASE("doctor passes with the smallest Role, and names each permission that is missing") {
  const Rig rig;
  CHECK_THAT(output_of(rig.cli({"doctor", "--image", bare})),
             Has("Kubernetes v1.") && Has("isolation") && Has("a NetworkPolicy cuts") &&
                 Has("no PersistentVolumeClaim can be made"));
  const Namespace place{rig};
  auto role = wire::Json::parse(kubectl({"-n", place.name, "get", "role/sandboxctl", "-o", "json"}));
  const auto rules = std::exchange(role["rules"], wire::Json::array());
  place.apply(role.dump());
  std::string told;
  REQUIRE(eventually(
      [&] { return contains(told = place.manager.doctor({.image = bare}).back().detail, "you may not"); }));
  std::size_t count = 0;
  for (const auto& rule : rules) {
    // These are optional, and the check of the storage tells of them.
    if (rule.at("resources").at(0) == "persistentvolumeclaims") continue;
    for (const std::string verb : rule.at("verbs")) {
      CHECK_THAT(told + ",", Has(verb + " " + rule.at("resources").at(0).get<std::string>() + ","));
      ++count;
    }
  }
  CHECK(split(told, ',').size() == count);
}

}  // namespace sandboxctl::test
