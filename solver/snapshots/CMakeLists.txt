target_sources(onepass_solver_parts PRIVATE
  settings.cpp shelf.cpp writer.cpp xdmf.cpp)
