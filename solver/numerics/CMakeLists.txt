target_sources(onepass_solver_parts PRIVATE
  block.cpp evaluator.cpp machine.cpp mesh.cpp solution.cpp source_check.cpp
  stencil.cpp step_control.cpp walls.cpp)
