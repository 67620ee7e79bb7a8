onepass_part(runtime all_reduce.cpp cgroup.cpp collective_runner.cpp communicator.cpp
  compute_node.cpp decomposition.cpp directory.cpp exchange.cpp ghosts.cpp grid_plan.cpp
  hierarchy.cpp regrid.cpp shared_maps.cpp spectra.cpp)
onepass_layer(onepass_part_runtime SEES plan
  SHARES all_reduce.hpp collective_runner.hpp communicator.hpp compute_node.hpp decomposition.hpp
         directory.hpp exchange.hpp ghosts.hpp grid_plan.hpp hierarchy.hpp regrid.hpp setting.hpp
         shared_maps.hpp ${public}/collective.hpp)
target_link_libraries(onepass_part_runtime PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)
