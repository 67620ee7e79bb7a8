# Each fuzzer starts from the files in the folder of its name, where its past finds are kept.
# Without libFuzzer, a test runs those files alone.

foreach(name expression input)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  onepass_configure(${name}_fuzzer)
  onepass_see_everything(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE onepass_solver_parts)
  set_target_properties(${name}_fuzzer PROPERTIES UNITY_BUILD OFF)
  set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  if(ONEPASS_FUZZ)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_test(NAME fuzz_${name} COMMAND ${name}_fuzzer -seed=1 -max_total_time=15 -timeout=60
             -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict ${name} ${seeds})
  else()
    target_sources(${name}_fuzzer PRIVATE replay.cpp)
    add_test(NAME fuzz_${name} COMMAND ${name}_fuzzer ${seeds})
  endif()
  set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT "${environment};OMP_NUM_THREADS=1")
endforeach()
