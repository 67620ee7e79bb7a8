target_sources(onepass_solver_parts PRIVATE
  block.cpp cpu_machine.cpp decomposition.cpp evaluator.cpp halo.cpp machine.cpp mesh.cpp
  solution.cpp source_check.cpp stencil.cpp step_control.cpp walls.cpp)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_solver_parts PRIVATE cuda_machine.cpp transfer_kernel.cu)
endif()
