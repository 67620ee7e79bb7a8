onepass_library(diagnostics
  agenda.cpp cadence.cpp call.cpp clock_comparison.cpp columns.cpp constants.cpp definitions.cpp
  fields.cpp footprint.cpp functions.cpp keyed.cpp stored_field.cpp stores.cpp suggestion.cpp
  syntax.cpp

  history.cpp instant.cpp progress.cpp resumption.cpp sampler.cpp service.cpp)
onepass_layer(onepass_diagnostics SEES base accumulators compiler cpu cuda runtime
  SHARES constants.hpp suggestion.hpp)
target_link_libraries(onepass_diagnostics PUBLIC onepass::reductions PRIVATE fmt::fmt)
