find_package(GTest REQUIRED)

# Tests are built unoptimized: they spend their time in the rooms, and compile twice as fast. The
# models and the auditor are the exception.
add_compile_options($<IF:$<BOOL:$<TARGET_PROPERTY:WEFT_HOT>>,-O1,-O0>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC weft_placement GTest::gtest)

# It links nothing of weft's.
add_library(auditor STATIC audit/auditor.cc audit/excuses.cc)
target_include_directories(auditor PUBLIC ${PROJECT_SOURCE_DIR})

# One program for each folder.
function(weft_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${launcher} $<TARGET_FILE:${folder}_tests> --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77)
endfunction()

weft_tests(base)
weft_tests(topology)
weft_tests(quota)
weft_tests(placement)
weft_tests(faults auditor)
weft_tests(codec weft_sim)
weft_tests(sim weft_sim)
weft_tests(inquiry weft_inquiry weft_sim)
weft_tests(kube weft_sim PkgConfig::httplib OpenSSL::SSL)
weft_tests(server weft_server weft_sim)
weft_tests(agent weft_agent)
weft_tests(cli)
weft_tests(e2e weft_sim PkgConfig::grpc PkgConfig::httplib OpenSSL::SSL)
weft_tests(soak weft_sim auditor)
add_subdirectory(fuzz)

add_dependencies(soak_tests weft)
set_target_properties(test_support auditor faults_tests PROPERTIES WEFT_HOT ON)
add_dependencies(cli_tests weft)
add_dependencies(e2e_tests weft)

add_library(stand_in_nvml MODULE stand_in/nvml.cc)
target_include_directories(stand_in_nvml PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(agent_tests SYSTEM PRIVATE ${WEFT_NVML_HEADERS})
add_dependencies(agent_tests stand_in_nvml)
add_dependencies(e2e_tests stand_in_nvml)

weft_protos(runtime_proto tests/kubelet/runtime.proto)
set(launcher ${PROJECT_SOURCE_DIR}/scripts/in-namespaces)
weft_tests(kubelet weft_sim runtime_proto)
add_dependencies(kubelet_tests weft stand_in_nvml)
