# How the project's own targets are built. Nothing here reaches a consumer.

# Contraction is off because the CPU and the GPU must round alike.
function(onepass_configure target)
  set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    list(APPEND warnings -Wno-restrict)  # GCC 12 misreports std::string's own code.
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    list(APPEND warnings -Wno-pass-failed)  # A loop left scalar is slower, not wrong.
  endif()
  if(CMAKE_UNITY_BUILD)
    list(REMOVE_ITEM warnings -Wshadow)  # It would compare the names of different files.
  endif()
  set(cuda_flags --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra,-ffp-contract=off
                 -Xcompiler=-Wno-missing-field-initializers,-Wno-restrict)
  set(fortran_flags -std=f2018 -Wall -Wextra -Wno-intrinsic-shadow)
  if(ONEPASS_WERROR)
    list(APPEND fortran_flags -Werror)
    list(APPEND warnings -Werror)
    list(APPEND cuda_flags --Werror=all-warnings -Xcompiler=-Werror)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${warnings};-fno-fast-math;-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>"
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${fortran_flags}>")
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON INSTALL_RPATH_USE_LINK_PATH ON)
  if(ONEPASS_HAS_CUDA)
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
    target_compile_definitions(${target} PRIVATE ONEPASS_HAS_CUDA)
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  endif()
  if(ONEPASS_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=undefined)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers}>")
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${sanitizers})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  if(ONEPASS_FUZZ)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# Offers the target onepass_NAME as onepass::NAME, with the public headers in this folder's include/.
function(onepass_publish name)
  add_library(onepass::${name} ALIAS onepass_${name})
  set_target_properties(onepass_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(onepass_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  install(TARGETS onepass_${name} EXPORT onepass)
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()

function(onepass_library name)
  add_library(onepass_${name} STATIC ${ARGN})
  set_target_properties(onepass_${name} PROPERTIES LINKER_LANGUAGE CXX)
  onepass_configure(onepass_${name})
  onepass_publish(${name})
endfunction()

# A layer inside reductions/, whose objects go into one of that folder's two libraries.
function(onepass_part name)
  add_library(onepass_part_${name} OBJECT ${ARGN})
  onepass_configure(onepass_part_${name})
  target_link_libraries(onepass_part_${name} PRIVATE fmt::fmt)
endfunction()

# Lets a target load FFTW, if the build has its header.
function(onepass_use_fftw target)
  if(ONEPASS_FFTW AND ONEPASS_FFTW_HEADERS)
    target_compile_definitions(${target} PRIVATE ONEPASS_HAS_FFTW)
    target_include_directories(${target} SYSTEM PRIVATE ${ONEPASS_FFTW_HEADERS})
  endif()
endfunction()

# Gives a target the function onepass::detail::FUNCTION(), which returns the text of these files.
function(onepass_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${onepass_SOURCE_DIR} -DFUNCTION=${function} "-DFILES=${files}"
            -DOUTPUT=${output} -P ${onepass_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${files} ${onepass_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
