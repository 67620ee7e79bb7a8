if(ONEPASS_HAS_CUDA)
  onepass_part(gpu
    box_copier.cu cell_code.cpp compile.cpp device.cpp epilogue.cpp executor.cpp fourier.cu
    group_code.cpp kernel_cache.cpp launcher.cpp line_values.cpp module.cpp schedule.cpp
    shared_tables.cpp source.cpp)
  target_link_libraries(onepass_part_gpu PRIVATE OpenMP::OpenMP_CXX)
  # The headers that kernels include at run time.
  set(engine ../..)
  file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       kernel/* ${engine}/accumulators/*.hpp ${engine}/include/*.cuh)
  onepass_embed(onepass_part_gpu embedded_headers ${kernel_headers} ${engine}/base/portable.hpp
                ${engine}/base/rows.hpp
                ${engine}/base/tuning.hpp ${engine}/graph/binning.hpp ${engine}/graph/formula.hpp
                ${engine}/graph/operations.hpp ${engine}/graph/time_function.hpp
                ${engine}/graph/batches.hpp)
else()
  onepass_part(gpu absent.cpp)
endif()
onepass_layer(onepass_part_gpu SEES interface)
