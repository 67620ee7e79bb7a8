onepass_part(cpu
  bundles.cpp bytecode.cpp columns.cpp device.cpp executor.cpp fourier.cpp fused_program.cpp
  interpreter.cpp loops.cpp maths.cpp rows.cpp tile.cpp worker.cpp)
onepass_layer(onepass_part_cpu SEES interface)
target_link_libraries(onepass_part_cpu PRIVATE OpenMP::OpenMP_CXX)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(onepass_part_cpu PRIVATE vector_call.cpp)
  set_source_files_properties(vector_call.cpp PROPERTIES
    COMPILE_OPTIONS -mavx2 SKIP_UNITY_BUILD_INCLUSION ON)
endif()
onepass_use_fftw(onepass_part_cpu)
