find_package(GTest REQUIRED)

# One program holds every suite. All of it runs on one rank, and the back-end suite on several.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     support/*.cpp reductions/*.cpp grids/*.cpp statistics/*.cpp diagnostics/*.cpp io/*.cpp)
list(FILTER suites EXCLUDE REGEX "/(compile|kernel_cache|finalize)_test")
add_executable(onepass_tests ${suites} bindings/c_interface_test.cpp)
onepass_configure(onepass_tests)
onepass_see_everything(onepass_tests)
target_compile_options(onepass_tests PRIVATE -O0)
target_link_libraries(onepass_tests PRIVATE onepass_solver_parts onepass::c GTest::gmock)
target_link_options(onepass_tests PRIVATE LINKER:--wrap=_Znwm)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_tests PRIVATE reductions/compile_test.cpp reductions/kernel_cache_test.cpp)
  target_link_options(onepass_tests PRIVATE
    LINKER:--wrap=cudaLaunchKernel,--wrap=cudaMalloc,--wrap=cudaLibraryLoadData)
endif()

set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive
    KMP_INHERIT_FP_CONTROL=false  # Or Clang's OpenMP undoes the modes that a test gives its threads.
    ONEPASS_CACHE=${PROJECT_BINARY_DIR}/kernels ASAN_OPTIONS=detect_leaks=0)

function(add_suite name ranks threads filter)
  if(ONEPASS_SANITIZE)
    string(APPEND filter ":*Huge*")
  endif()
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
           $<TARGET_FILE:onepass_tests> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment};OMP_NUM_THREADS=${threads}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_suite(units 1 2 "*-Cpu/*:Gpu/*")
foreach(ranks 1 2 3 4 7)
  math(EXPR threads "1 + 2 / ${ranks}")
  add_suite(cpu_${ranks}_ranks ${ranks} ${threads} "Cpu/*-")
  add_suite(gpu_${ranks}_ranks ${ranks} 1 "Gpu/*-")
endforeach()

add_executable(onepass_finalize_test diagnostics/finalize_test.cpp)
onepass_configure(onepass_finalize_test)
target_link_libraries(onepass_finalize_test PRIVATE onepass::diagnostics)
add_test(NAME finalize COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
         $<TARGET_FILE:onepass_finalize_test>)
set_tests_properties(finalize PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 60)

if(ONEPASS_BENCHMARKS)
  add_test(NAME benchmark_on_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
           $<TARGET_FILE:onepass_benchmarks> --benchmark_filter=ranks)
  set_tests_properties(benchmark_on_ranks PROPERTIES
    ENVIRONMENT "${environment};OMP_NUM_THREADS=1" TIMEOUT 60)
endif()

add_subdirectory(bindings)
add_subdirectory(machine)
add_subdirectory(primitives)
add_subdirectory(programs)
add_subdirectory(fuzz)
