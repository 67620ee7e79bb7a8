target_sources(onepass_solver_parts PRIVATE
  attributes.cpp axes.cpp dataset.cpp dimensions.cpp file_grid.cpp file_mesh.cpp mesh_record.cpp
  openpmd.cpp packing.cpp storage.cpp time_units.cpp times.cpp)
