target_sources(onepass_solver_parts PRIVATE
  analysis.cpp archive.cpp inventory.cpp)
