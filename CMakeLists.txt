cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX)

option(WEFT_TESTS "Build the tests and benchmarks" OFF)
set(WEFT_NVML_HEADERS "" CACHE PATH "The folder with nvml.h, which the tests hold our declarations to")
option(WEFT_UNITY "Compile each sub-folder as one unit" ON)
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WEFT_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(WEFT_FUZZ "Build the fuzzer, which takes Clang and WEFT_SANITIZE" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Designated initializers leave members to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow=local
                    -Wno-missing-field-initializers -fstack-protector-strong)
# Only with the compiler that CI has, so that a newer one's new warnings stop no one's build.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
# GCC takes the files of a unity build for headers, where this warning would be right.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# By default GCC starts to collect its garbage at 128 MiB, which costs about a tenth of its time.
# Clang has no such parameter, and clang-tidy reads the commands of a build without WEFT_UNITY.
if(WEFT_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(--param=ggc-min-heapsize=524288)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(WEFT_SANITIZE)
  add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(WEFT_SANITIZE_THREADS)
  # Protobuf's headers give a map field another layout under this sanitizer, which Debian's library
  # does not share. Code that reads a map through reflection crashes in this build.
  add_compile_options(-O0 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(WEFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-unknown-warning-option)
endif()

find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(RapidJSON REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(LIBCSV csv REQUIRED)
# cpp-httplib's flags change its class layouts, and only pkg-config has them.
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

# Debian's CMake files for gRPC insist on plugins for every language.
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

# A library from .proto files, which are named from the repository's root. Its headers are included
# as <proto/NAME.grpc.pb.h>.
function(weft_protos target)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  foreach(proto ${ARGN})
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
    set(made ${stem}.pb.cc ${stem}.grpc.pb.cc)
    add_custom_command(OUTPUT ${made} DEPENDS ${PROJECT_SOURCE_DIR}/${proto}
      COMMAND ${PROTOC} -I. --cpp_out=${out} --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${proto}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    list(APPEND sources ${made})
    cmake_path(GET proto STEM group)
    set_source_files_properties(${made} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE -w -O0)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC PkgConfig::grpc)
endfunction()

weft_protos(weft_proto proto/device_plugin.proto proto/pod_resources.proto)
weft_protos(weft_api proto/history.proto proto/weft.proto)
target_compile_options(weft_api PRIVATE -O1) # The history parses a record for each change.

# Adds the .cc files under a folder to a target. Most of a file's compile time goes on the headers
# that it shares with its neighbours, so the files of each sub-folder are compiled as one unit. Names
# in anonymous namespaces must therefore differ within a sub-folder.
function(weft_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.cc$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# One library for each top-level folder. USES names the libraries whose headers it may include, with
# theirs in turn; scripts/check-includes reads it from here.
function(weft_library name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND weft_)
  add_library(weft_${name} STATIC)
  weft_sources(weft_${name} ${name})
  target_include_directories(weft_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft_${name} PUBLIC ${ARG_USES} ${ARG_LIBRARIES})
endfunction()

weft_library(base LIBRARIES absl::strings absl::time fmt::fmt ICU::uc ${LIBCSV}
                            nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)
weft_library(topology USES base LIBRARIES pugixml::pugixml)
weft_library(quota USES base)
weft_library(dra USES base LIBRARIES PkgConfig::re2)
weft_library(placement USES topology quota dra)
weft_library(codec USES placement LIBRARIES yaml-cpp)
weft_library(history USES codec LIBRARIES weft_api)
weft_library(kube USES base LIBRARIES CURL::libcurl yaml-cpp)
weft_library(query USES history kube)
weft_library(server USES query LIBRARIES PkgConfig::httplib PkgConfig::prometheus OpenSSL::SSL ${GRPC_REFLECTION})
weft_library(sim USES codec kube)
weft_library(demo USES sim)
weft_library(agent USES server LIBRARIES weft_proto ${CMAKE_DL_LIBS})
weft_library(console USES server)
weft_library(cli USES server agent console demo LIBRARIES CLI11::CLI11)

# The console's page is served as it is written, so building it needs no tool but CMake.
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS console/web/*)
list(FILTER web_files INCLUDE REGEX "\\.(html|css|js|svg)$")
set(embedded ${PROJECT_BINARY_DIR}/generated/web_files.cc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${web_files} cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DROOT=${PROJECT_SOURCE_DIR}/console/web
          "-DFILES=${web_files}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(weft_console PRIVATE ${embedded})

add_executable(weft cli/main.cc)
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft PRIVATE weft_cli)
if(NOT WEFT_SANITIZE AND NOT WEFT_SANITIZE_THREADS) # A sanitizer has an allocator of its own.
  target_link_libraries(weft PRIVATE PkgConfig::jemalloc)
endif()
include(cmake/install.cmake OPTIONAL)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
elseif(WEFT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
