target_sources(bellfit PRIVATE
  column_names.cpp
  cut.cpp
  event_columns.cpp
  group_order.cpp
  grouping.cpp
  key_index.cpp
  remove_groups.cpp
  row_filter.cpp
  windows.cpp
)
