onepass_library(reductions
  blocks.cpp communicator.cpp graph.cpp grid.cpp pipeline.cpp plan.cpp program.cpp record.cpp
  statistics.cpp values.cpp cpu/cpu_kernel.cpp cpu/gatherer.cpp cpu/interpreter.cpp cpu/loops.cpp)
configure_file(version.hpp.in ${PROJECT_BINARY_DIR}/include/onepass/version.hpp)
target_include_directories(onepass_reductions PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_features(onepass_reductions PUBLIC cxx_std_20)
target_link_libraries(onepass_reductions PUBLIC MPI::MPI_CXX PRIVATE fmt::fmt OpenMP::OpenMP_CXX)

if(ONEPASS_HAS_CUDA)
  target_sources(onepass_reductions PRIVATE
    cuda/compile.cpp cuda/cuda_kernel.cpp cuda/schedule.cpp cuda/shape.cpp cuda/source.cpp)
  file(GLOB kernel_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kernel/*)
  onepass_embed(onepass_reductions embedded_headers ${kernel_headers})
  # Never libcuda: a program linked to it does not start on a machine without a driver.
  target_link_libraries(onepass_reductions PRIVATE CUDA::cudart_static ${CUDA_nvrtc_LIBRARY})
else()
  target_sources(onepass_reductions PRIVATE cuda/absent.cpp)
endif()
