find_package(benchmark REQUIRED)

add_executable(onepass_benchmarks cpu.cpp harness.cpp solver.cpp)
onepass_configure(onepass_benchmarks)
onepass_see_everything(onepass_benchmarks)
target_link_libraries(onepass_benchmarks PRIVATE onepass_solver_parts benchmark::benchmark)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_benchmarks PRIVATE arrays.cu fields.cu flow.cu grids.cu growth.cu
                 particles.cu statistics.cu)
  target_link_libraries(onepass_benchmarks PRIVATE ${CUDA_cufft_LIBRARY})
endif()
# The rivals are free to fuse multiplications and additions.
target_compile_options(onepass_benchmarks PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=fast>)

add_subdirectory(primitives)
