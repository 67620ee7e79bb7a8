onepass_part(base grid.cpp hash.cpp text.cpp)
onepass_layer(onepass_base
  SHARES cuda.hpp embedded.hpp notice.hpp portable.hpp simd.hpp text.hpp trace.hpp words.hpp
         ${public}/error.hpp ${public}/grid.hpp ${public}/options.hpp ${public}/view.hpp)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_base PRIVATE cuda.cpp)
endif()
