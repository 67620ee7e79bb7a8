# One self-contained shared library, so that any language can load it, and -lonepass_c is enough.
add_library(onepass_c SHARED c/c_grid.cpp c/c_input.cpp c/c_interface.cpp c/c_output.cpp)
onepass_configure(onepass_c)
onepass_layer(onepass_c SEES runtime diagnostics)
onepass_publish(c)
set_target_properties(onepass_c PROPERTIES SOVERSION 2)
target_link_libraries(onepass_c PUBLIC MPI::MPI_C PRIVATE onepass::io)
target_link_options(onepass_c PRIVATE LINKER:--exclude-libs,ALL)
target_link_options(onepass_c PRIVATE LINKER:-z,nodelete)  # HDF5 calls its file driver at exit.

# The AMReX adapter is only headers, which onepass::onepass offers.
install(DIRECTORY amrex/include/ TYPE INCLUDE)

if(ONEPASS_HAS_FORTRAN)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
  add_library(onepass_fortran STATIC
    fortran/onepass.f90 fortran/onepass_arrays.f90 fortran/onepass_c.f90 fortran/onepass_grids.f90
    fortran/onepass_inputs.f90 fortran/onepass_layouts.f90 fortran/onepass_sinks.f90)
  onepass_configure(onepass_fortran)
  onepass_publish(fortran)
  set_target_properties(onepass_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
  target_include_directories(onepass_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
  target_link_libraries(onepass_fortran PUBLIC onepass::c)
  # A folder of its own: CMake drops /usr/include, where gfortran does not look for modules.
  target_include_directories(onepass_fortran PUBLIC
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/onepass/fortran>)
  install(DIRECTORY ${modules}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/onepass/fortran)
endif()
