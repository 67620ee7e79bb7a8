onepass_library(io
  entry.cpp files.cpp hdf5.cpp hdf5_driver.cpp input.cpp input_text.cpp series_create.cpp
  series_origin.cpp series_reader.cpp series_shape.cpp series_sink.cpp series_writer.cpp
  storage.cpp yaml.cpp yaml_tree.cpp)
onepass_layer(onepass_io SEES base diagnostics SHARES files.hpp hdf5.hpp storage.hpp)
target_link_libraries(onepass_io
  PUBLIC onepass::diagnostics PRIVATE fmt::fmt ${ONEPASS_YAML} hdf5::hdf5 hdf5::hdf5_hl)

add_executable(onepass_tool
  tool/diff.cpp tool/main.cpp tool/plot.cpp tool/repair.cpp tool/rows.cpp tool/selection.cpp
  tool/show.cpp tool/trends.cpp)
onepass_configure(onepass_tool)
onepass_layer(onepass_tool SEES base diagnostics)
onepass_embed(onepass_tool plot_script tool/plot_reading.py tool/plot_drawing.py tool/plot.py)
set_target_properties(onepass_tool PROPERTIES OUTPUT_NAME onepass EXPORT_NAME tool)
target_link_libraries(onepass_tool PRIVATE onepass::io CLI11::CLI11 fmt::fmt hdf5::hdf5)
if(ONEPASS_HAS_CUDA)
  target_link_libraries(onepass_tool PRIVATE CUDA::cudart_static)
endif()
