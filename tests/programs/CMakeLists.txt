# Tests that run the programs as processes, and read their files with h5py.

function(has_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, pytest" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(ONEPASS_TEST_PYTHON python3 VALIDATOR has_modules)
if(NOT ONEPASS_TEST_PYTHON)
  message(STATUS "onepass: no Python has pytest and h5py, so the programs are not tested")
  return()
endif()

function(add_pytest name)
  add_test(NAME ${name} COMMAND ${ONEPASS_TEST_PYTHON} -B -m pytest -q -rs ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
    ENVIRONMENT "ONEPASS_BUILD=${PROJECT_BINARY_DIR};MPIEXEC=${MPIEXEC_EXECUTABLE}"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected in")
endfunction()

foreach(topic examples failures inputs interruptions models resume series tool)
  add_pytest(programs_${topic} test_${topic}.py -m "not gpu")
endforeach()
foreach(topic grid_keys walls)
  add_pytest(programs_${topic} test_${topic}.py -m "not gpu")
endforeach()
foreach(topic array_series recipes time_functions tool_arrays)
  add_pytest(programs_${topic} test_${topic}.py -m "not gpu")
endforeach()
foreach(topic datasets input_limits)
  add_pytest(programs_${topic} test_${topic}.py)
endforeach()

add_executable(hdf5_host hdf5_host.cpp)
onepass_configure(hdf5_host)
target_link_libraries(hdf5_host PRIVATE onepass::io hdf5::hdf5)
add_library(faulty_disk MODULE faulty_disk.cpp)  # Preloaded, so never built with sanitizers.
target_compile_features(faulty_disk PRIVATE cxx_std_20)
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
foreach(topic disks file_limits ownership)
  add_pytest(programs_${topic} test_${topic}.py)
endforeach()

foreach(topic analysis snapshots sources studies)
  add_pytest(programs_${topic} test_${topic}.py -m "not gpu")
endforeach()

add_pytest(gpu_programs -m gpu)
if(NOT ONEPASS_SANITIZE)
  foreach(topic cluster package structure)
    add_pytest(programs_${topic} test_${topic}.py)
  endforeach()
  add_pytest(install test_install.py)
  set_tests_properties(install PROPERTIES COST 1000)
endif()
