onepass_part(cpu executor.cpp interpreter.cpp loops.cpp recipe.cpp tape.cpp worker.cpp)
onepass_layer(onepass_part_cpu SEES base accumulators compiler SHARES executor.hpp)
target_link_libraries(onepass_part_cpu PRIVATE OpenMP::OpenMP_CXX)
