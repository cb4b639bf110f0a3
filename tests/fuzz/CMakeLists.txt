# The same targets are replayed by an ordinary test, and driven by libFuzzer in scripts/fuzz.
if(NOT WEFT_FUZZ)
  add_executable(fuzz_tests targets.cc fuzzer.cc replay_test.cc)
  target_link_libraries(fuzz_tests PRIVATE weft_demo GTest::gtest_main)
  set_target_properties(fuzz_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1)
  return()
endif()

# Only the readers and what they call: the planner would triple the time to build.
set(readers
  codec/k8s/dra codec/k8s/effective_request codec/k8s/extender codec/k8s/fields codec/k8s/pod
  codec/k8s/resource_claim codec/k8s/resource_slice codec/k8s/scale_up placement/model/claims
  codec/k8s/pod_rules codec/k8s/terms codec/settings/quota_settings codec/settings/settings
  codec/settings/settings_files codec/stored/overruns codec/yaml/entry codec/yaml/limits
  codec/yaml/to_json placement/model/locality placement/model/pod_rules placement/model/resources
  placement/model/rules placement/model/slices sim/csv sim/node_list sim/traces)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cc")
file(GLOB workload_readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/codec/workloads/*.cc)
add_executable(fuzzer targets.cc fuzzer.cc ${readers} ${workload_readers})
target_link_libraries(fuzzer PRIVATE weft_topology weft_quota weft_dra yaml-cpp)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
