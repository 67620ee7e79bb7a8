onepass_part(chains chain.cpp chain_plan.cpp host_sort.cpp lazy.cpp request.cpp)
onepass_layer(onepass_part_chains SEES statistics plan
  SHARES ${public}/chain.hpp ${public}/lazy.hpp)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_part_chains PRIVATE device_sort.cu)
endif()
