onepass_library(diagnostics
  language/call.cpp language/constants.cpp language/definitions.cpp language/dependencies.cpp
  language/expansion.cpp language/functions.cpp language/linear_algebra.cpp language/operators.cpp
  language/points.cpp language/result_functions.cpp language/scopes.cpp language/sets.cpp
  language/spectral_functions.cpp language/suggestion.cpp
  language/syntax.cpp language/value.cpp language/vector_calculus.cpp
  schedule/field_history.cpp schedule/history.cpp schedule/instant.cpp schedule/resumption.cpp
  schedule/sampler_state.cpp schedule/schedule_state.cpp schedule/shared_state.cpp
  schedule/time_fields.cpp
  service/field_histories.cpp service/kept_arrays.cpp service/reload.cpp
  service/service_state.cpp service/succession.cpp service/memory_check.cpp
  service/columns.cpp service/diagnostic_set.cpp service/fields.cpp service/histories.cpp
  service/newest.cpp service/periods.cpp service/sampler.cpp service/service.cpp
  service/sampler_answers.cpp service/sampler_rows.cpp
  service/set_rows.cpp service/shared_rows.cpp service/snapshots.cpp service/stored_field.cpp
  service/stores.cpp service/summary.cpp)
onepass_layer(onepass_diagnostics SEES statistics runtime
  SHARES schedule/schedule_state.hpp schedule/instant.hpp service/editable_input.hpp
         service/snapshot_sink.hpp service/snapshots.hpp
         language/constants.hpp language/suggestion.hpp)
target_link_libraries(onepass_diagnostics PUBLIC onepass::reductions PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
