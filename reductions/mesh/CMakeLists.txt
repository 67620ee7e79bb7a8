onepass_part(mesh locator.cpp mesh.cpp mesh_checks.cpp)
onepass_layer(onepass_part_mesh SEES base
  SHARES ${CMAKE_CURRENT_SOURCE_DIR})
