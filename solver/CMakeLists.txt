set(models advection_diffusion navier_stokes)

add_library(onepass_solver_parts STATIC
  block.cpp cell_value.cpp cgroup.cpp changes.cpp checkpoint.cpp cpu_machine.cpp decomposition.cpp
  evaluator.cpp field_file.cpp field_writer.cpp halo.cpp identity.cpp initial.cpp machine.cpp
  memory.cpp mesh.cpp mesh_input.cpp model.cpp node.cpp problem.cpp report.cpp run.cpp
  saved_fields.cpp settings.cpp setup.cpp solution.cpp source_check.cpp stencil.cpp
  step_control.cpp timeline.cpp walls.cpp
  models/kinetic_energy_loss.cpp
  snapshots/settings.cpp snapshots/shelf.cpp snapshots/writer.cpp snapshots/xdmf.cpp)
add_subdirectory(analysis)
add_subdirectory(datasets)
onepass_configure(onepass_solver_parts)
onepass_layer(onepass_solver_parts SEES base io)
target_link_libraries(onepass_solver_parts PUBLIC onepass::io fmt::fmt hdf5::hdf5 OpenMP::OpenMP_CXX)
target_link_libraries(onepass_solver_parts PRIVATE hdf5::hdf5_hl)
if(ONEPASS_HAS_CUDA)
  target_sources(onepass_solver_parts PRIVATE cuda_machine.cpp transfer_kernel.cu)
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
onepass_layer(onepass_solver SEES base io)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
set_target_properties(onepass_solver PROPERTIES OUTPUT_NAME solver EXPORT_NAME solver)
target_link_libraries(onepass_solver PRIVATE onepass_solver_parts CLI11::CLI11)
