# Assembles the package in this folder of the build tree, which can then go on PYTHONPATH.

pybind11_add_module(onepass_python MODULE NO_EXTRAS
  native/array.cpp native/grid.cpp native/handle.cpp native/lock.cpp native/module.cpp
  native/mpi.cpp native/results.cpp)
onepass_configure(onepass_python)
onepass_layer(onepass_python SEES runtime diagnostics)
target_link_libraries(onepass_python PRIVATE onepass::io OpenMP::OpenMP_CXX)
if(ONEPASS_HAS_CUDA)
  target_link_libraries(onepass_python PRIVATE CUDA::cudart_static)
endif()
target_compile_options(onepass_python PRIVATE -O1)  # pybind11 is slow to optimise.
# The array libraries bring CUDA runtimes of their own, and HDF5 calls its file driver at exit.
target_link_options(onepass_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set(package ${CMAKE_CURRENT_BINARY_DIR}/onepass)
set_target_properties(onepass_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS onepass/*.py onepass/*.pyi onepass/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS onepass_python DESTINATION onepass COMPONENT wheel)
  install(TARGETS onepass_solver onepass_tool DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
