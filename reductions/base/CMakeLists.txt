onepass_part(base grid.cpp hash.cpp text.cpp)
onepass_layer(onepass_base
  SHARES cuda.hpp embedded.hpp portable.hpp simd.hpp text.hpp trace.hpp
         ${public}/error.hpp ${public}/grid.hpp ${public}/options.hpp ${public}/view.hpp)
