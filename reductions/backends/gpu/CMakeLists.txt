if(ONEPASS_HAS_CUDA)
  onepass_part(cuda
    cell_code.cpp compile.cpp epilogue.cpp executor.cpp fourier.cu group_code.cpp kernel_cache.cpp
    launcher.cpp link.cpp memory.cpp module.cpp schedule.cpp source.cpp)
  target_link_libraries(onepass_part_cuda PRIVATE OpenMP::OpenMP_CXX)
  file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       kernel/* ../accumulators/*.hpp ../include/*.cuh)
  onepass_embed(onepass_part_cuda embedded_headers ${kernel_headers} ../base/portable.hpp
                ../base/tuning.hpp ../compiler/binning.hpp ../compiler/formula.hpp
                ../compiler/operations.hpp)
else()
  onepass_part(cuda absent.cpp)
endif()
onepass_layer(onepass_part_cuda SEES base accumulators compiler SHARES executor.hpp)
