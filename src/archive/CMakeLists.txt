sandboxctl_module(archive SOURCES libarchive.cpp tar.cpp tar_reader.cpp PUBLIC sandboxctl_base PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_archive SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
