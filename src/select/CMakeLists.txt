target_sources(bellfit PRIVATE
  column_formulas.cpp
  column_names.cpp
  error_names.cpp
  event_columns.cpp
  group_order.cpp
  grouping.cpp
  key_index.cpp
  memory_table.cpp
  quantities.cpp
  read_events.cpp
  region.cpp
  remove_groups.cpp
  row_filter.cpp
  selection_text.cpp
  selector.cpp
  text_comparison.cpp
)
