onepass_part(base blocks.cpp boxes.cpp grid.cpp notation.cpp text.cpp)
onepass_layer(onepass_part_base
  SHARES ${CMAKE_CURRENT_SOURCE_DIR}
         ${public}/error.hpp ${public}/geometry.hpp ${public}/grid.hpp ${public}/options.hpp
         ${public}/view.hpp ${public}/column_view.hpp ${public}/detail/needs_cxx20.hpp)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_part_base PRIVATE cuda.cpp)
  cmake_path(GET CUDA_nvrtc_LIBRARY PARENT_PATH libraries)
  target_compile_definitions(onepass_part_base PRIVATE ONEPASS_TOOLKIT_LIBRARIES="${libraries}")
endif()
