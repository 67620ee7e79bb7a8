# Tells which MPI and HDF5 a target's headers belong to. This file is installed, so that
# find_package(onepass) can compare a project's libraries with those that onepass was built with.

# Builds a program, and gives the text that it holds as "onepass[TEXT]"; or nothing, if it fails.
function(onepass_probe result file source target)
  set(folder ${CMAKE_BINARY_DIR}/CMakeFiles/onepass_probe)
  file(WRITE ${folder}/${file} "${source}")
  set(libraries "")
  if(TARGET ${target})
    set(libraries LINK_LIBRARIES ${target})
  endif()
  try_compile(onepass_PROBE_BUILT ${folder} ${folder}/${file} ${libraries} COPY_FILE ${folder}/probe)
  set(${result} "" PARENT_SCOPE)
  if(onepass_PROBE_BUILT)
    file(STRINGS ${folder}/probe lines REGEX "onepass\\[")
    if(lines MATCHES "onepass\\[([^]]+)\\]")
      string(STRIP "${CMAKE_MATCH_1}" text)
      set(${result} "${text}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# `part` is MPI_C, MPI_CXX or HDF5. An MPI keeps its binary interface within a major version. HDF5
# may abort on any difference between its headers and its library.
function(onepass_identify result part)
  set(file probe.c)
  if(part STREQUAL "MPI_CXX")
    set(file probe.cpp)
  endif()
  if(part STREQUAL "HDF5")
    set(target hdf5::hdf5)
    set(name [[
      #include <H5pubconf.h>
      #ifdef H5_HAVE_PARALLEL
      #define NAME "parallel HDF5 " H5_PACKAGE_VERSION
      #else
      #define NAME "serial HDF5 " H5_PACKAGE_VERSION
      #endif
    ]])
  else()
    set(target MPI::${part})
    set(name [[
      #define OMPI_SKIP_MPICXX 1
      #define MPICH_SKIP_MPICXX 1
      #include <mpi.h>
      #define QUOTE(x) #x
      #define TEXT(x) QUOTE(x)
      #if defined(OPEN_MPI)
      #define NAME "Open MPI " TEXT(OMPI_MAJOR_VERSION)
      #elif defined(I_MPI_VERSION)
      #define NAME "Intel MPI"
      #elif defined(CRAY_MPICH_VERSION)
      #define NAME "Cray MPICH"
      #elif defined(MVAPICH2_VERSION) || defined(MVAPICH_VERSION)
      #define NAME "MVAPICH"
      #elif defined(MPICH)
      #define NAME "MPICH"
      #else
      #define NAME "an MPI of standard " TEXT(MPI_VERSION) "." TEXT(MPI_SUBVERSION)
      #endif
    ]])
  endif()
  onepass_probe(text ${file} "${name}
    const char* volatile text = \"onepass[\" NAME \"]\";
    int main(void) { return text[0]; }\n" ${target})
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Fortran has no macros to read, but only in Open MPI is the world's handle 0.
function(onepass_check_fortran_mpi built_with)
  if(NOT CMAKE_Fortran_COMPILER_LOADED)
    return()
  endif()
  onepass_probe(found probe.f90 [[
    use mpi
    character(*), parameter :: text = &
      merge("onepass[Open MPI   ]", "onepass[another MPI]", MPI_COMM_WORLD == 0)
    print *, text
    end
  ]] MPI::MPI_Fortran)
  if((found STREQUAL "Open MPI" AND NOT built_with MATCHES "^Open MPI") OR
     (found STREQUAL "another MPI" AND built_with MATCHES "^Open MPI"))
    message(FATAL_ERROR "onepass was built with ${built_with}, but this project's Fortran uses "
                        "${found}. Set MPI_Fortran_COMPILER in a new build folder.")
  endif()
endfunction()
