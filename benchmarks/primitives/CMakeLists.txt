if(NOT ONEPASS_HAS_CUDA)
  return()
endif()

add_executable(onepass_primitives_benchmarks
  all_reduce.cu chains.cu contest.cpp reduce_by_key.cu trends.cu)
onepass_configure(onepass_primitives_benchmarks)
onepass_see_everything(onepass_primitives_benchmarks)
target_link_libraries(onepass_primitives_benchmarks
  PRIVATE onepass::primitives fmt::fmt CUDA::cudart_static)
