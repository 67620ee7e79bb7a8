onepass_part(interface box_copier.cpp)
onepass_layer(onepass_part_interface SEES passes
  SHARES ${CMAKE_CURRENT_SOURCE_DIR})
