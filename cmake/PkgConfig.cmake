# pkg-config files, which name the exact libraries that onepass was built with.

function(onepass_pkg_config name language)
  cmake_parse_arguments(PARSE_ARGV 2 with "" "" "OPTIONS;HEADERS;LIBRARIES")
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  set(prefix "\${prefix}")
  cmake_path(APPEND prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE includedir)
  cmake_path(APPEND prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE libdir)
  list(TRANSFORM with_HEADERS PREPEND -I)
  string(JOIN " " compile_flags ${with_OPTIONS} ${with_HEADERS})

  set(folders "")
  set(libraries "")
  foreach(library IN LISTS with_LIBRARIES)
    if(TARGET ${library})
      get_target_property(library ${library} LOCATION)
    endif()
    if(library MATCHES "^(/.*)/[^/]*[.]so[.0-9]*$")
      list(APPEND folders ${CMAKE_MATCH_1})
    endif()
    list(APPEND libraries ${library})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
  list(TRANSFORM folders PREPEND -Wl,-rpath,)
  string(JOIN " " link_flags ${folders} ${libraries})

  configure_file(cmake/onepass.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(needs ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} ${ONEPASS_YAML} fmt::fmt ${MPI_CXX_LIBRARIES}
          ${OpenMP_CXX_FLAGS})
if(ONEPASS_HAS_CUDA)
  list(APPEND needs ${CUDA_cudart_static_LIBRARY} -lrt)
endif()
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definitions)
onepass_pkg_config(onepass C++20
  OPTIONS -std=c++20 ${definitions} HEADERS "\${includedir}" ${MPI_CXX_INCLUDE_DIRS}
  LIBRARIES -lonepass_io -lonepass_diagnostics -lonepass_reductions -lonepass_primitives ${needs}
            -ldl -pthread)

set(c_library "-Wl,-rpath,\${libdir}" -lonepass_c)
onepass_pkg_config(onepass-c "C and older C++"
  OPTIONS ${definitions} HEADERS "\${includedir}" ${MPI_C_INCLUDE_DIRS}
  LIBRARIES ${c_library} ${MPI_C_LIBRARIES})
if(ONEPASS_HAS_FORTRAN)
  onepass_pkg_config(onepass-fortran Fortran
    HEADERS "\${includedir}/onepass/fortran" LIBRARIES -lonepass_fortran ${c_library})
endif()
