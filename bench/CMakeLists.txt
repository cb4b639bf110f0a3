find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(benchmarks ${sources})
target_link_libraries(benchmarks PRIVATE weft_agent weft_demo benchmark::benchmark_main PkgConfig::jemalloc)
add_dependencies(benchmarks weft stand_in_nvml)
