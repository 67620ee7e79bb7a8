set(models advection_diffusion navier_stokes)

add_library(onepass_solver_parts STATIC
  models/kinetic_energy_loss.cpp models/model.cpp)
foreach(folder IN ITEMS input numerics run analysis)
  add_subdirectory(${folder})
endforeach()
onepass_configure(onepass_solver_parts)
onepass_layer(onepass_solver_parts SEES runtime diagnostics io)
target_link_libraries(onepass_solver_parts PUBLIC onepass::io fmt::fmt hdf5::hdf5 OpenMP::OpenMP_CXX)
if(ONEPASS_HAS_CUDA)
  target_compile_options(onepass_solver_parts PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
  target_link_libraries(onepass_solver_parts PUBLIC CUDA::cudart_static)
endif()

# A model is one file, compiled for the CPU as it is and for the GPU through a wrapper.
foreach(model IN LISTS models)
  target_sources(onepass_solver_parts PRIVATE models/${model}.cpp)
  if(ONEPASS_HAS_CUDA)
    file(CONFIGURE OUTPUT ${model}.cu CONTENT "#include \"solver/models/${model}.cpp\"\n")
    target_sources(onepass_solver_parts PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${model}.cu)
  endif()
endforeach()

add_executable(onepass_solver main.cpp)
onepass_configure(onepass_solver)
onepass_layer(onepass_solver SEES runtime diagnostics io)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
set_target_properties(onepass_solver PROPERTIES OUTPUT_NAME solver EXPORT_NAME solver)
target_link_libraries(onepass_solver PRIVATE onepass_solver_parts CLI11::CLI11)
