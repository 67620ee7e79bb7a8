onepass_part(statistics as_result.cpp distributions.cpp entries.cpp geometry.cpp
  interpolation.cpp lines.cpp neighbours.cpp rows.cpp shells.cpp spectrum.cpp staggering.cpp statistics.cpp)
onepass_layer(onepass_part_statistics SEES graph
  SHARES geometry.hpp keyed_results.hpp rows.hpp staggering.hpp statistics.hpp)
