onepass_part(statistics distributions.cpp entries.cpp geometry.cpp neighbours.cpp spectrum.cpp
  staggering.cpp statistics.cpp)
onepass_layer(onepass_part_statistics SEES graph
  SHARES geometry.hpp staggering.hpp statistics.hpp)
