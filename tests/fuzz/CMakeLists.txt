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
  codec/k8s/pod_rules codec/k8s/resource_claim codec/k8s/resource_slice codec/k8s/scale_up
  codec/k8s/terms codec/settings/expedited codec/settings/merging codec/settings/quota_settings
  codec/settings/settings codec/settings/settings_files codec/settings/window_settings
  codec/stored/overruns codec/workloads/* codec/yaml/entry codec/yaml/limits codec/yaml/to_json
  placement/cluster/* placement/model/* sim/common_columns sim/csv sim/itp_trace sim/models
  sim/node_list sim/pod_columns sim/scenario sim/trace_clock sim/traces)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cc")
file(GLOB readers CONFIGURE_DEPENDS ${readers})
add_executable(fuzzer targets.cc fuzzer.cc ${readers})
target_link_libraries(fuzzer PRIVATE weft_topology weft_quota weft_dra yaml-cpp)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
