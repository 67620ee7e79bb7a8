# Keeps the layers apart. The source root is on no layer's include path; links in the build tree
# show it only its own folder, and what the layers below it share.

function(onepass_link_header folder path)
  file(RELATIVE_PATH name ${onepass_SOURCE_DIR} ${path})
  string(REGEX REPLACE ".*/include/" "" name ${name})  # Public headers go by their installed names.
  cmake_path(GET name PARENT_PATH parent)
  file(MAKE_DIRECTORY ${folder}/${parent})
  file(CREATE_LINK ${path} ${folder}/${name} SYMBOLIC)
endfunction()

# Declares this folder a layer, whose headers or folders these are to those that see it.
function(onepass_share)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  set_property(GLOBAL APPEND PROPERTY onepass_layers ${name})
  file(REMOVE_RECURSE ${onepass_BINARY_DIR}/layers/${name})
  foreach(header IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    onepass_link_header(${onepass_BINARY_DIR}/layers/${name} ${header})
  endforeach()
endfunction()

# onepass_layer(TARGET [SEES layer...] [SHARES header...])
#
# A layer is named after its folder, and sees only layers that were declared before it. Inside
# reductions/, the shared headers include one another, so a layer also sees whatever those see.
function(onepass_layer target)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SEES;SHARES")
  set(links ${onepass_BINARY_DIR}/layers)
  file(REMOVE_RECURSE ${links}/own/${target})
  onepass_link_header(${links}/own/${target} ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${target} PRIVATE ${links}/own/${target})

  get_property(declared GLOBAL PROPERTY onepass_layers)
  foreach(lower IN LISTS layer_SEES)
    get_property(below GLOBAL PROPERTY onepass_below_${lower})
    list(APPEND layer_SEES ${below})
  endforeach()
  list(REMOVE_DUPLICATES layer_SEES)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  if(target MATCHES "^onepass_part_")
    set_property(GLOBAL PROPERTY onepass_below_${name} ${layer_SEES})
  endif()
  foreach(lower IN LISTS layer_SEES)
    if(NOT lower IN_LIST declared)
      message(FATAL_ERROR "${target} cannot see ${lower}, which is not a layer below it")
    endif()
    target_include_directories(${target} PRIVATE ${links}/${lower})
  endforeach()

  if(layer_SHARES)
    onepass_share(${layer_SHARES})
    target_include_directories(${target} PRIVATE ${links}/${name})
  endif()
endfunction()

# Tests and benchmarks may look inside every layer.
function(onepass_see_everything target)
  target_include_directories(${target} PRIVATE ${onepass_SOURCE_DIR})
endfunction()
