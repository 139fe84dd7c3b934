sandboxctl_module(base
  SOURCES draft.cpp error.cpp fd.cpp folder.cpp random.cpp sha256.cpp socket.cpp subprocess.cpp text.cpp
    uninherited_fd.cpp units.cpp utc.cpp)
target_include_directories(sandboxctl_base SYSTEM PUBLIC ${BOOST_HEADERS})
