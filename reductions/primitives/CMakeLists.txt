onepass_part(primitives trends/trends.cpp)
onepass_layer(onepass_part_primitives SEES base
  SHARES ${public}/all_reduce.cuh ${public}/detail ${public}/operators.cuh
         ${public}/reduce_by_key.cuh ${public}/trends.hpp)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_part_primitives PRIVATE trends/device.cu)
endif()
