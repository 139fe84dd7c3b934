sandboxctl_module(async SOURCES loop.cpp stream.cpp tasks.cpp PUBLIC sandboxctl_net PRIVATE Threads::Threads)
# Asio is slow to compile, so a change to another file must not compile it again. With Clang, Boost 1.74 would
# otherwise use the deprecated std::result_of.
set_source_files_properties(loop.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS BOOST_ASIO_HAS_STD_INVOKE_RESULT)
