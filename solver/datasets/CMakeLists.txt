target_sources(onepass_solver_parts PRIVATE
  attributes.cpp axes.cpp dataset.cpp packing.cpp storage.cpp)
