#include "support/cluster.h"

#include "base/environment.h"
#include "base/text.h"

namespace sandboxctl::test {

fs::path cluster_file(const std::string& name) {
  if (!is_on_cluster()) throw std::runtime_error{"run this test with: ctest --preset cluster"};
  return fs::path{variable("KUBECONFIG").value_or("")}.replace_filename(name);
}

void change_cluster(const std::string& verb, const std::string& argument) {
  output_of({SOURCE_DIR "/scripts/cluster.sh", verb, cluster_file(""), argument});
}

std::string kubectl(const Words& arguments, const std::string& input) {
  const auto* program = SOURCE_DIR "/build/tools/kubernetes/bin/kubectl";
  const auto finished =
      run(Words{program, "--kubeconfig", cluster_file("admin.yaml"), "--cache-dir", cluster_file("cache")} +
              arguments,
          input);
  if (finished.status != 0) throw std::runtime_error{finished.err};
  return std::string{trim(finished.out)};
}

wire::Json object_in_cluster(const std::string& name) {
  return wire::Json::parse(kubectl({"get", name, "-o", "json"}));
}

std::string objects_of(const Rig& rig) {
  const auto all = kubectl({"get", "pods,configmaps,networkpolicies", "-o", "name"});
  std::string found;
  for (const auto line : split(all, '\n')) {
    if (contains(line, rig.name)) found.append(line).append("\n");
  }
  return found;
}

Namespace::Namespace(const Rig& rig)
    : name(rig.name), manager({.engine = "k8s:///" + name, .state_dir = rig.state}) {
  kubectl({"create", "namespace", name});
  apply(read_text(SOURCE_DIR "/docs/kubernetes-role.yaml"));
  kubectl({"-n", name, "create", "rolebinding", "tester", "--role", "sandboxctl", "--user", "tester"});
  REQUIRE(eventually([&] { return !kubectl({"-n", name, "get", "serviceaccounts", "-o", "name"}).empty(); }));
}

Namespace::~Namespace() {
  try {
    kubectl({"delete", "namespace", name, "--wait=false"});
  } catch (const std::exception& error) {
    WARN(error.what());
  }
}

void Namespace::apply(const std::string& yaml) const { kubectl({"-n", name, "apply", "-f", "-"}, yaml); }

}  // namespace sandboxctl::test
