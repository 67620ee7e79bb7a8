target_sources(onepass_io PRIVATE
  field_file.cpp field_writer.cpp file_shares.cpp mesh_record.cpp saved_fields.cpp
  datasets/attributes.cpp datasets/dataset.cpp datasets/dimensions.cpp datasets/file_grid.cpp
  datasets/file_mesh.cpp datasets/opening.cpp datasets/packing.cpp
  datasets/times.cpp snapshots/collection.cpp snapshots/writer.cpp)
