# Each example checks its own output. Those for the GPU exit with 77 where there is none.
set(sources chain.cpp trends.cpp)
if(ONEPASS_HAS_CUDA)
  list(APPEND sources all_reduce.cu reduce_by_key.cu)
endif()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  onepass_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE onepass::primitives)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
