sandboxctl_module(base
  SOURCES alarm.cpp atomic_file.cpp error.cpp fd.cpp folder.cpp ip_address.cpp mapped_writes.cpp process.cpp random.cpp sha256.cpp socket.cpp
    sparse.cpp subprocess.cpp text.cpp uninherited_fd.cpp units.cpp utc.cpp version.cpp)
target_include_directories(sandboxctl_base SYSTEM PUBLIC ${BOOST_HEADERS})
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS SANDBOXCTL_VERSION="${PROJECT_VERSION}")
