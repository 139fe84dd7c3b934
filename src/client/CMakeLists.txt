sandboxctl_module(client SOURCES
  calls.cpp channel.cpp client.cpp copy.cpp files.cpp forward.cpp freeze.cpp lease.cpp process.cpp routes.cpp
  terminal.cpp trees.cpp
  PUBLIC sandboxctl_net sandboxctl_tree PRIVATE Threads::Threads)
