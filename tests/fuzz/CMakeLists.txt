# The same targets are replayed by an ordinary test, and driven by libFuzzer in scripts/fuzz.
if(NOT WEFT_FUZZ)
  add_executable(fuzz_tests targets.cc fuzzer.cc replay_test.cc)
  target_link_libraries(fuzz_tests PRIVATE weft_sim GTest::gtest_main)
  set_target_properties(fuzz_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1)
  return()
endif()

# Only the readers and what they call: the planner would triple the time to build.
set(readers
  codec/conventions codec/dra codec/effective_request codec/extender codec/fields codec/gang_keys
  codec/membership codec/owner codec/pod codec/quota_settings codec/settings codec/settings_files
  codec/slips codec/terms codec/yaml_entry codec/yaml_json codec/yaml_limits
  placement/resources placement/rules placement/slices
  sim/csv sim/node_list sim/traces)
list(TRANSFORM readers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cc")
add_executable(fuzzer targets.cc fuzzer.cc ${readers})
target_link_libraries(fuzzer PRIVATE weft_topology weft_quota yaml-cpp)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
