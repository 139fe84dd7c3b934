// A program that owns a pool of two.
// usage: test_pool_owner IMAGE
#include <unistd.h>

#include <iostream>

#include <sandboxctl/sandboxctl.h>

int main(int /*argc*/, char** argv) try {
  using namespace sandboxctl;
  const auto pool =
      Manager{}.pool({.image = argv[1], .network = "none", .pull = PullPolicy::never}, {.size = 2});
  std::cout << "ready\n" << std::flush;
  ::pause();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
