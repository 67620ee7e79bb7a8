onepass_part(graph bins.cpp graph.cpp keys.cpp missing.cpp program.cpp rows.cpp)
onepass_layer(onepass_part_graph SEES base mesh accumulators
  SHARES ${CMAKE_CURRENT_SOURCE_DIR})
