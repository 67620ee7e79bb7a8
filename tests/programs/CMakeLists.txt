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
foreach(topic datasets input_limits)
  add_pytest(programs_${topic} test_${topic}.py)
endforeach()
add_pytest(gpu_programs -m gpu)
if(NOT ONEPASS_SANITIZE)
  foreach(topic cluster package structure)
    add_pytest(programs_${topic} test_${topic}.py)
  endforeach()
  add_pytest(install test_install.py)
  set_tests_properties(install PROPERTIES COST 1000)
endif()
