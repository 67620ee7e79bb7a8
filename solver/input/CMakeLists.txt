target_sources(onepass_solver_parts PRIVATE
  changes.cpp identity.cpp initial.cpp mesh_input.cpp problem.cpp setup.cpp)
