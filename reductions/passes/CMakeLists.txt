onepass_part(compiler
  bins.cpp distributions.cpp geometry.cpp graph.cpp groups.cpp keys.cpp mesh.cpp mesh_checks.cpp
  missing.cpp plan.cpp program.cpp spectrum.cpp staggering.cpp statistics.cpp table.cpp values.cpp
  walls.cpp)
onepass_layer(onepass_part_compiler SEES base accumulators
  SHARES binning.hpp executor.hpp formula.hpp fourier.hpp geometry.hpp graph.hpp keys.hpp
         limits.hpp mesh.hpp missing.hpp operations.hpp plan.hpp program.hpp
         staggering.hpp statistics.hpp values.hpp)
