onepass_part(compiler
  bins.cpp geometry.cpp graph.cpp groups.cpp mesh.cpp plan.cpp program.cpp staggering.cpp
  statistics.cpp values.cpp)
onepass_layer(onepass_part_compiler SEES base accumulators
  SHARES binning.hpp executor.hpp formula.hpp geometry.hpp graph.hpp limits.hpp mesh.hpp
         operations.hpp plan.hpp program.hpp staggering.hpp statistics.hpp values.hpp)
