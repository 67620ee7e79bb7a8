onepass_part(plan compiled_passes.cpp domain.cpp plan.cpp runner.cpp workspace.cpp)
onepass_layer(onepass_part_plan SEES interface
  SHARES ${CMAKE_CURRENT_SOURCE_DIR})
