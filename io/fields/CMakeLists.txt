target_sources(onepass_io PRIVATE
  box_shares.cpp field_file.cpp field_writer.cpp grid_shares.cpp mesh_record.cpp saved_fields.cpp
  state_file.cpp
  datasets/attributes.cpp datasets/dataset.cpp datasets/dimensions.cpp datasets/file_grid.cpp
  datasets/file_mesh.cpp datasets/opening.cpp datasets/packing.cpp
  datasets/times.cpp
  snapshots/collection.cpp snapshots/contents.cpp snapshots/names.cpp snapshots/writer.cpp
  snapshots/xdmf.cpp)
