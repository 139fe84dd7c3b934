// What a bot framework does: start a sandbox, run what the model asks for, and show it the results.
//
// usage: example_agent_loop [IMAGE]
#include <chrono>
#include <iostream>

#include <sandboxctl/sandboxctl.h>

int main(int argc, char** argv) try {
  using namespace std::chrono_literals;

  const sandboxctl::Manager manager;
  auto box = manager.start({.image = argc > 1 ? argv[1] : "default", .network = "none"});
  box.write_file("notes/todo.txt", "write the tests\n");

  // Neither the endless loop nor the exit costs the shell its folder.
  for (const auto* line : {"cd notes", "while :; do :; done", "exit 3", "cat todo.txt"}) {
    const auto result = box.shell(line, {.timeout = 1s});
    std::cout << "$ " << line << '\n'
              << sandboxctl::printable(result.text(sandboxctl::Stream::out) +
                                       result.text(sandboxctl::Stream::err))
              << '[' << to_string(result.outcome) << ' ' << result.exit_code << "]\n";
  }
  return 0;  // leaving the scope removes the sandbox
} catch (const sandboxctl::Error& error) {
  std::cerr << "error: " << error.what() << "\nhint: " << error.hint() << '\n';
  return 1;
}
