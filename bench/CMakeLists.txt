find_package(benchmark REQUIRED)

add_executable(planner_bench planner_bench.cc)
target_link_libraries(planner_bench PRIVATE weft_sim benchmark::benchmark_main)
