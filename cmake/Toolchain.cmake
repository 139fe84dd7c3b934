set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # With paths made relative, copies of the source share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffunction-sections -fdata-sections
                    -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 raises it falsely inside std::string
  add_compile_options(-Wno-subobject-linkage) # and this for the frames of coroutines in a unity build
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--gc-sections)

if(SANDBOXCTL_SANITIZE OR SANDBOXCTL_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SANDBOXCTL_SANITIZE)
  # The sanitizers' tables would need megabytes of relocations, which every start would copy and apply.
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
  add_compile_options(-fno-pie)
  add_link_options(-no-pie)
endif()
if(SANDBOXCTL_SANITIZE_THREADS)
  # Asio has fences beside its own locks, and GCC warns that the sanitizer cannot see those.
  add_compile_options(-fsanitize=thread -g1 -Wno-tsan)
  add_link_options(-fsanitize=thread)
endif()
if(SANDBOXCTL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# A folder of src/, as the target sandboxctl_NAME. Only those that link to it privately, and not the
# users of the public API, can include its headers.
function(sandboxctl_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(sandboxctl_${name} STATIC ${arg_SOURCES})
  set_property(GLOBAL APPEND PROPERTY SANDBOXCTL_OBJECTS $<TARGET_OBJECTS:sandboxctl_${name}>)
  target_include_directories(sandboxctl_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sandboxctl_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Clang 14 cannot compile a coroutine with this check.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND (SANDBOXCTL_SANITIZE OR SANDBOXCTL_FUZZ))
  add_compile_options(-fno-sanitize=function)
endif()
