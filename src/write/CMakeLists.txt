target_sources(bellfit PRIVATE
  aligned_format.cpp
  csv_format.cpp
  json_format.cpp
  output_file.cpp
  parquet_rows.cpp
  writer.cpp
)
