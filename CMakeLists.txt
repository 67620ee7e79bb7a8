cmake_minimum_required(VERSION 3.25)
project(onepass VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fused, reproducible diagnostics for GPU simulations")

option(ONEPASS_CUDA "Build the CUDA back end, if a toolkit is found" ON)
option(ONEPASS_FORTRAN "Build the Fortran module, if a compiler is found" ON)
option(ONEPASS_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(ONEPASS_BENCHMARKS "Build the benchmarks" OFF)
option(ONEPASS_WERROR "Treat warnings as errors" OFF)
option(ONEPASS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ONEPASS_FUZZ "Build the libFuzzer targets; needs Clang" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(reductions)
add_subdirectory(diagnostics)
add_subdirectory(io)
add_subdirectory(solver)
