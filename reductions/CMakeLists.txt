set(public ${CMAKE_CURRENT_SOURCE_DIR}/include/onepass)
add_subdirectory(base)

# The building blocks, which need no MPI.
onepass_library(primitives
  blocks.cpp graph.cpp $<TARGET_OBJECTS:onepass_base> plan.cpp program.cpp record.cpp statistics.cpp values.cpp
  cpu/interpreter.cpp cpu/loops.cpp primitives/trends/trends.cpp
  chains/chain.cpp chains/describe.cpp chains/host_runner.cpp chains/host_sort.cpp chains/lazy.cpp
  chains/request.cpp chains/steps.cpp)
configure_file(version.hpp.in ${PROJECT_BINARY_DIR}/include/onepass/version.hpp)
target_include_directories(onepass_primitives PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_features(onepass_primitives PUBLIC cxx_std_20)
target_link_libraries(onepass_primitives PRIVATE fmt::fmt OpenMP::OpenMP_CXX)

# The service's back ends and the combine over ranks.
onepass_library(reductions
  communicator.cpp pipeline.cpp cpu/cpu_kernel.cpp cpu/gatherer.cpp cpu/recipe.cpp)
target_link_libraries(onepass_reductions
  PUBLIC onepass::primitives MPI::MPI_CXX PRIVATE fmt::fmt OpenMP::OpenMP_CXX)

if(ONEPASS_HAS_CUDA)
  target_sources(onepass_primitives PRIVATE
    chains/device_runner.cpp chains/device_sort.cu chains/source.cpp cuda/compile.cpp primitives/trends/device.cu)
  file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       kernel/* base/portable.hpp include/*.cuh)
  onepass_embed(onepass_primitives embedded_headers ${kernel_headers})
  # Never libcuda: a program linked to it does not start on a machine without a driver.
  target_link_libraries(onepass_primitives PRIVATE CUDA::cudart_static ${CUDA_nvrtc_LIBRARY})

  target_sources(onepass_reductions PRIVATE
    cuda/cuda_kernel.cpp cuda/schedule.cpp cuda/shape.cpp cuda/source.cpp)
  target_link_libraries(onepass_reductions PRIVATE CUDA::cudart_static)
else()
  target_sources(onepass_primitives PRIVATE no_cuda.cpp)
  target_sources(onepass_reductions PRIVATE cuda/absent.cpp)
endif()
onepass_see_everything(onepass_primitives)
onepass_see_everything(onepass_reductions)
