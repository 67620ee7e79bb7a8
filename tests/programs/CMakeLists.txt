# Tests that run the programs as processes, and read their files with h5py.

function(has_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, pytest" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
if(ONEPASS_HAS_PYTHON)
  cmake_path(GET Python_EXECUTABLE PARENT_PATH beside)
endif()
find_program(ONEPASS_TEST_PYTHON python3 HINTS ${beside} VALIDATOR has_modules)
if(NOT ONEPASS_TEST_PYTHON)
  message(STATUS "onepass: no Python has pytest and h5py, so the programs are not tested")
  return()
endif()

set(settings ONEPASS_BUILD=${PROJECT_BINARY_DIR} ONEPASS_CACHE=${PROJECT_BINARY_DIR}/kernels
    MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
function(add_pytest name)
  add_test(NAME ${name} COMMAND ${ONEPASS_TEST_PYTHON} -B -m pytest -q -rs ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
    ENVIRONMENT "${settings}"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in")
endfunction()

add_executable(hdf5_host hdf5_host.cpp)
onepass_configure(hdf5_host)
target_link_libraries(hdf5_host PRIVATE onepass::io hdf5::hdf5)
if(NOT ONEPASS_SANITIZE)  # It replaces operator new, as the sanitizers do.
  add_executable(rank_costs cost_counter.cpp rank_costs.cpp)
  onepass_configure(rank_costs)
  onepass_see_everything(rank_costs)
  target_link_libraries(rank_costs PRIVATE onepass::io fmt::fmt hdf5::hdf5)
endif()
add_library(faulty_disk MODULE faulty_disk.cpp)  # Preloaded, so never built with sanitizers.
target_compile_features(faulty_disk PRIVATE cxx_std_20)
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Each file is a test of its own, but for the Python package's and the slow ones that build things.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
set(python_files ${files})
list(FILTER python_files INCLUDE REGEX "^test_python_")
list(REMOVE_ITEM files ${python_files} test_install.py)
if(ONEPASS_SANITIZE)
  list(REMOVE_ITEM files test_cluster.py test_costs.py test_hosts.py test_package.py
       test_structure.py)
else()
  add_pytest(install test_install.py)
  set_tests_properties(install PROPERTIES COST 1000)
endif()
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)[.]py$" "programs_\\1" name ${file})
  add_pytest(${name} ${file} -m "not gpu")
endforeach()
add_pytest(gpu_programs -m gpu --ignore-glob=*/test_python_*)
if(ONEPASS_HAS_PYTHON AND NOT ONEPASS_SANITIZE)
  add_pytest(python ${python_files} -m "not gpu")
  add_pytest(gpu_python ${python_files} -m gpu)
endif()
