cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX)

option(WEFT_TESTS "Build the tests and benchmarks" OFF)
set(WEFT_NVML_HEADERS "" CACHE PATH "The folder with nvml.h, which the tests hold our declarations to")
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WEFT_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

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
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(WEFT_SANITIZE)
  add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(WEFT_SANITIZE_THREADS)
  add_compile_options(-O0 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
# cpp-httplib's flags change its class layouts, and only pkg-config has them.
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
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
  endforeach()
  add_library(${target} STATIC ${sources})
  target_compile_options(${target} PRIVATE -w -O0)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC PkgConfig::grpc)
endfunction()

weft_protos(weft_proto proto/device_plugin.proto proto/pod_resources.proto)
weft_protos(weft_api proto/weft.proto)

# One library for each folder. USES names the rooms that it may include, with theirs in turn;
# scripts/check-includes reads it from here.
function(weft_room name)
  cmake_parse_arguments(ROOM "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(TRANSFORM ROOM_USES PREPEND weft_)
  add_library(weft_${name} STATIC ${sources})
  target_include_directories(weft_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft_${name} PUBLIC ${ROOM_USES} ${ROOM_LIBRARIES})
endfunction()

weft_room(base LIBRARIES fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson Threads::Threads)
weft_room(topology USES base LIBRARIES pugixml::pugixml)
weft_room(quota USES base)
weft_room(placement USES topology quota)
weft_room(codec USES placement LIBRARIES yaml-cpp)
weft_room(kube USES base LIBRARIES CURL::libcurl yaml-cpp)
weft_room(inquiry USES codec kube LIBRARIES weft_api)
weft_room(server USES inquiry LIBRARIES PkgConfig::httplib PkgConfig::prometheus OpenSSL::SSL ${GRPC_REFLECTION})
weft_room(sim USES codec kube)
weft_room(agent USES codec kube LIBRARIES weft_proto ${CMAKE_DL_LIBS})
weft_room(cli USES server agent sim LIBRARIES CLI11::CLI11)

add_executable(weft cli/main.cc)
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft PRIVATE weft_cli)
include(cmake/install.cmake OPTIONAL)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
