onepass_part(statistics distributions.cpp entries.cpp geometry.cpp spectrum.cpp staggering.cpp statistics.cpp
  walls.cpp)
onepass_layer(onepass_part_statistics SEES graph
  SHARES geometry.hpp staggering.hpp statistics.hpp)
