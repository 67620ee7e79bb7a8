# The layers, from the bottom. Each says what it sees, and what it shares with those above.

set(public ${CMAKE_CURRENT_SOURCE_DIR}/include/onepass)
set(without_mpi base primitives mesh graph statistics passes interface cpu gpu plan chains)
foreach(layer IN ITEMS base primitives mesh accumulators graph statistics passes
                       backends/interface backends/cpu backends/gpu plan runtime chains)
  add_subdirectory(${layer})
endforeach()

list(TRANSFORM without_mpi REPLACE "(.+)" "$<TARGET_OBJECTS:onepass_part_\\1>")
onepass_library(primitives ${without_mpi})
configure_file(version.hpp.in ${PROJECT_BINARY_DIR}/include/onepass/version.hpp)
target_include_directories(onepass_primitives PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_features(onepass_primitives PUBLIC cxx_std_20)
target_link_libraries(onepass_primitives PRIVATE fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
if(ONEPASS_HAS_CUDA)
  # Never libcuda: a program linked to it does not start on a machine without a driver.
  # NVRTC and cuFFT are loaded when they are first needed.
  target_link_libraries(onepass_primitives PRIVATE CUDA::cudart_static)
endif()

onepass_library(reductions $<TARGET_OBJECTS:onepass_part_runtime>)
target_link_libraries(onepass_reductions PUBLIC onepass::primitives MPI::MPI_CXX PRIVATE fmt::fmt)
