# conda-forge's AMReX has package files that need a newer CMake, so its parts are found one by one.
# With those files, linking to AMReX::amrex does all this.
function(use_amrex target dimensions)
  find_library(AMReX_${dimensions}D_LIBRARY NAMES amrex_${dimensions}d amrex
               HINTS ${AMReX_ROOT}/lib REQUIRED)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(${target} PRIVATE ${AMReX_${dimensions}D_LIBRARY} OpenMP::OpenMP_CXX)
  target_include_directories(${target} SYSTEM PRIVATE ${AMReX_ROOT}/include)
  target_compile_definitions(${target} PRIVATE AMREX_SPACEDIM=${dimensions})
  # It also comes with a newer C++ library than the compiler's.
  if(EXISTS ${AMReX_ROOT}/lib/libstdc++.so.6)
    target_link_libraries(${target} PRIVATE ${AMReX_ROOT}/lib/libstdc++.so.6)
  endif()
endfunction()
