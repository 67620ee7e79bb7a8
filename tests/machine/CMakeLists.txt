# A program of its own, since its linker wraps stand in for the driver and for MPI's CUDA query.
add_executable(onepass_machine_tests ../support/main.cpp communicators_test.cpp node_test.cpp
               pointers_test.cpp)
onepass_configure(onepass_machine_tests)
onepass_see_everything(onepass_machine_tests)
target_compile_options(onepass_machine_tests PRIVATE -O0)
target_link_libraries(onepass_machine_tests PRIVATE onepass_solver_parts GTest::gmock)
set(wrapped MPIX_Query_cuda_support MPI_Get_library_version)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_machine_tests PRIVATE gpu_test.cpp)
  list(APPEND wrapped cudaDeviceGetAttribute cudaDriverGetVersion cudaGetDevice cudaGetDeviceCount
       cudaSetDevice)
endif()
if(ONEPASS_FFTW AND ONEPASS_FFTW_HEADERS)
  find_library(ONEPASS_TEST_FFTW fftw3)
  find_library(ONEPASS_TEST_FFTW_THREADS fftw3_threads)
  if(ONEPASS_TEST_FFTW AND ONEPASS_TEST_FFTW_THREADS)
    target_sources(onepass_machine_tests PRIVATE fftw_host_test.cpp)
    target_include_directories(onepass_machine_tests SYSTEM PRIVATE ${ONEPASS_FFTW_HEADERS})
    target_link_libraries(onepass_machine_tests PRIVATE ${ONEPASS_TEST_FFTW_THREADS} ${ONEPASS_TEST_FFTW})
  endif()
endif()
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(onepass_machine_tests PRIVATE ${wrapped})

add_test(NAME machine COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
         $<TARGET_FILE:onepass_machine_tests>)
set_tests_properties(machine PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
