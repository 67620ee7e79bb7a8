onepass_part(runtime all_reduce.cpp communicator.cpp ghosts.cpp hierarchy.cpp job.cpp pipeline.cpp
  spectra.cpp transposition.cpp)
onepass_layer(onepass_part_runtime SEES base accumulators compiler cpu cuda
  SHARES all_reduce.hpp communicator.hpp ghosts.hpp hierarchy.hpp job.hpp pipeline.hpp spectra.hpp
         ${public}/collective.hpp)
target_link_libraries(onepass_part_runtime PRIVATE MPI::MPI_CXX)
