onepass_part(passes cache.cpp groups.cpp inverse_transform.cpp pass_plan.cpp patches.cpp
  spectrum_passes.cpp table.cpp values.cpp)
onepass_layer(onepass_part_passes SEES graph
  SHARES pass_plan.hpp patches.hpp sharing.hpp values.hpp)
target_link_libraries(onepass_part_passes PRIVATE OpenMP::OpenMP_CXX)
onepass_use_fftw(onepass_part_passes)
