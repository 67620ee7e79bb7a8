onepass_library(io
  yaml/edited_input.cpp yaml/entry.cpp yaml/file_watch.cpp yaml/includes.cpp
  yaml/input.cpp yaml/input_text.cpp yaml/points.cpp
  yaml/sets.cpp yaml/snapshots.cpp yaml/yaml.cpp yaml/yaml_tree.cpp
  hdf5/driver.cpp hdf5/files.cpp hdf5/hdf5.cpp hdf5/storage.cpp hdf5/write_queue.cpp
  series/create.cpp series/origin.cpp series/reader.cpp series/sink.cpp series/time_bounds.cpp series/writer.cpp)
add_subdirectory(fields)
onepass_layer(onepass_io SEES runtime diagnostics
  SHARES fields hdf5/files.hpp hdf5/hdf5.hpp hdf5/storage.hpp hdf5/write_queue.hpp yaml/entry.hpp
         yaml/sets.hpp)
onepass_embed(onepass_io embedded_sets sets/beam.yaml sets/channel.yaml sets/hydro.yaml sets/mhd.yaml)
target_link_libraries(onepass_io
  PUBLIC onepass::diagnostics PRIVATE fmt::fmt ${ONEPASS_YAML} hdf5::hdf5 hdf5::hdf5_hl)

add_executable(onepass_tool
  tool/diff.cpp tool/main.cpp tool/plot.cpp tool/repair.cpp tool/rows.cpp tool/selection.cpp
  tool/show.cpp tool/trends.cpp)
onepass_configure(onepass_tool)
onepass_layer(onepass_tool SEES runtime diagnostics)
set_target_properties(onepass_tool PROPERTIES OUTPUT_NAME onepass EXPORT_NAME tool)
target_link_libraries(onepass_tool PRIVATE onepass::io CLI11::CLI11 fmt::fmt hdf5::hdf5)

# `onepass plot` runs these Python files from ../share/onepass/python, relative to the program.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/tool/plot.py)
set(modules _arguments.py _errors.py _plot.py _plot_data.py _plot_drawing.py _series.py)
list(TRANSFORM modules PREPEND ${PROJECT_SOURCE_DIR}/python/onepass/)
set(built $<TARGET_FILE_DIR:onepass_tool>/../share/onepass/python)
add_custom_command(TARGET onepass_tool POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${built}/onepass
  COMMAND ${CMAKE_COMMAND} -E copy ${script} ${built}
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${built}/onepass)
set_property(TARGET onepass_tool PROPERTY LINK_DEPENDS ${script} ${modules})
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(installed ${SKBUILD_DATA_DIR}/share/onepass/python)
  set(component COMPONENT wheel)
else()
  cmake_path(SET installed NORMALIZE ${CMAKE_INSTALL_BINDIR}/../share/onepass/python)
  set(component "")
endif()
install(FILES ${script} DESTINATION ${installed} ${component})
install(FILES ${modules} DESTINATION ${installed}/onepass ${component})
