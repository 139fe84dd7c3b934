// Starts a web server in a sandbox, waits until it answers, and fetches a page.
// usage: harness [IMAGE_WITH_PYTHON_AND_CURL]
#include <iostream>

#include <sandboxctl/sandboxctl.h>

int main(int argc, char** argv) {
  try {
    auto box = sandboxctl::Manager{}.start({.image = argc > 1 ? argv[1] : "default", .network = "none"});
    box.write_file("/tmp/site/index.html", "it works\n");
    const auto server = box.spawn({"python3", "-m", "http.server", "8000"}, {.cwd = "/tmp/site"});
    box.wait_for_http(8000, "/", {.process = server});
    const auto page = box.exec({"curl", "--silent", "localhost:8000"});
    std::cout << sandboxctl::printable(page.out);
    return page.exit_code;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
