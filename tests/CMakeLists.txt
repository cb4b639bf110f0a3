find_package(GTest REQUIRED)

# Tests are built unoptimized: they spend their time in the libraries, and compile twice as fast. The
# models and the auditor are the exception.
add_compile_options($<IF:$<BOOL:$<TARGET_PROPERTY:WEFT_HOT>>,-O1,-O0>)

add_library(test_support STATIC)
weft_sources(test_support support)
target_link_libraries(test_support PUBLIC weft_placement auditor GTest::gtest)

# It links nothing of weft's.
add_library(auditor STATIC)
weft_sources(auditor audit)
target_include_directories(auditor PUBLIC ${PROJECT_SOURCE_DIR})

# One program for each folder.
function(weft_tests folder)
  add_executable(${folder}_tests)
  weft_sources(${folder}_tests ${folder})
  target_link_libraries(${folder}_tests PRIVATE test_support GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${launcher} $<TARGET_FILE:${folder}_tests> --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77)
endfunction()

weft_tests(base)
weft_tests(topology)
weft_tests(quota)
weft_tests(dra)
weft_tests(placement)
weft_tests(faults)
weft_tests(codec weft_demo)
weft_tests(history weft_history)
weft_tests(sim weft_demo)
weft_tests(query weft_query weft_demo)
weft_tests(kube weft_demo PkgConfig::httplib OpenSSL::SSL)
weft_tests(server weft_server weft_demo)
weft_tests(agent weft_agent)
weft_tests(cli weft_sim weft_api)
weft_tests(compatibility weft_demo weft_api)
weft_tests(e2e weft_demo weft_proto PkgConfig::httplib OpenSSL::SSL)
weft_tests(soak weft_demo)
add_subdirectory(fuzz)

# The end-to-end tests mostly wait, so two halves run side by side, each on its own control plane.
add_test(NAME e2e_second_half COMMAND e2e_tests --gtest_brief=1)
set_tests_properties(e2e_second_half PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77
  ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")
set_tests_properties(e2e PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")

# Node.js runs the tests that drive Chromium, and those that run the manual's examples.
foreach(folder console manual)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.test.js)
  add_test(NAME ${folder} COMMAND node --test ${files})
  set_tests_properties(${folder} PROPERTIES TIMEOUT 1200
    ENVIRONMENT_MODIFICATION "WEFT_PROGRAM=set:$<TARGET_FILE:weft>")
endforeach()

add_dependencies(soak_tests weft)
set_target_properties(test_support auditor faults_tests PROPERTIES WEFT_HOT ON)
add_dependencies(cli_tests weft)
# weft_cli links only with main.cc, so the tests compile the writer of traces themselves.
target_sources(cli_tests PRIVATE ../cli/history_trace.cc ../cli/trace_members.cc)
add_dependencies(compatibility_tests weft)
add_dependencies(e2e_tests weft)

add_library(stand_in_nvml MODULE stand_in/nvml.cc)
target_include_directories(stand_in_nvml PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(agent_tests SYSTEM PRIVATE ${WEFT_NVML_HEADERS})
add_dependencies(agent_tests stand_in_nvml)
add_dependencies(e2e_tests stand_in_nvml)

weft_protos(runtime_proto tests/kubelet/runtime.proto)
set(launcher ${PROJECT_SOURCE_DIR}/scripts/in-namespaces)
weft_tests(kubelet weft_demo runtime_proto)
add_dependencies(kubelet_tests weft stand_in_nvml)
# A kubelet's state has one place on a machine, so each of these suites gets namespaces of its own.
set_tests_properties(kubelet PROPERTIES ENVIRONMENT "GTEST_FILTER=-Containerd.*")
add_test(NAME kubelet_with_containerd COMMAND ${launcher} $<TARGET_FILE:kubelet_tests> --gtest_brief=1)
set_tests_properties(kubelet_with_containerd PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77
  ENVIRONMENT "GTEST_FILTER=Containerd.*")
