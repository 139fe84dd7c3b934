#include "support/cluster.h"

namespace sandboxctl::test {

TEST_CASE("the conformance suite and the gateway's tests pass on Kubernetes") {
  REQUIRE(is_on_cluster());
  for (const auto* tests : {"[#conformance_test]", "[#gateway_test]~[docker]"})
    check_tests_pass("k8s://", tests);
}

}  // namespace sandboxctl::test
