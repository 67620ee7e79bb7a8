# This program links neither MPI nor HDF5, which shows that the building blocks need neither.
add_executable(onepass_primitives_tests
  chain_plan_test.cpp chain_test.cpp main.cpp trends_test.cpp)
onepass_configure(onepass_primitives_tests)
onepass_see_everything(onepass_primitives_tests)
target_compile_options(onepass_primitives_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
target_link_libraries(onepass_primitives_tests PRIVATE onepass::primitives GTest::gmock)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_primitives_tests
    PRIVATE all_reduce_test.cu device_test.cpp nvrtc_test.cpp reduce_by_key_test.cu)
  target_link_libraries(onepass_primitives_tests PRIVATE CUDA::cudart_static ${CUDA_nvrtc_LIBRARY})
endif()

add_test(NAME primitives_cpu COMMAND onepass_primitives_tests --gtest_filter=-Gpu*)
add_test(NAME gpu_primitives COMMAND onepass_primitives_tests --gtest_filter=Gpu*)
add_test(NAME primitives_trends_tool
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/trends_tool_test.sh $<TARGET_FILE_DIR:onepass_tool>)
set_tests_properties(primitives_cpu gpu_primitives primitives_trends_tool PROPERTIES
  ENVIRONMENT "${environment};OMP_NUM_THREADS=3" SKIP_RETURN_CODE 77 TIMEOUT 600)
