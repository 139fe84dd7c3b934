#pragma once

#include "support/rig.h"
#include "wire/json.h"

// The cluster of scripts/cluster.sh, which $KUBECONFIG leads to as a user who has only the smallest Role.
namespace sandboxctl::test {

fs::path cluster_file(const std::string& name);
/// Runs a verb of that script on it.
void change_cluster(const std::string& verb, const std::string& argument);

/// These two act as the administrator.
std::string kubectl(const Words& arguments, const std::string& input = {});
wire::Json object_in_cluster(const std::string& name);

/// The pods, ConfigMaps and NetworkPolicies that have the rig's name in theirs.
std::string objects_of(const Rig& rig);

/// A namespace for one test, in which that user has the same Role.
class Namespace {
 public:
  explicit Namespace(const Rig& rig);
  Namespace(const Namespace&) = delete;
  Namespace& operator=(const Namespace&) = delete;
  ~Namespace();

  void apply(const std::string& yaml) const;

  const std::string name;
  const Manager manager;
};

}  // namespace sandboxctl::test
