onepass_library(diagnostics
  agenda.cpp cadence.cpp columns.cpp constants.cpp definitions.cpp fields.cpp functions.cpp
  history.cpp progress.cpp resumption.cpp sampler.cpp service.cpp suggestion.cpp syntax.cpp)
onepass_layer(onepass_diagnostics SEES base SHARES constants.hpp suggestion.hpp)
onepass_see_everything(onepass_diagnostics)
target_link_libraries(onepass_diagnostics PUBLIC onepass::reductions PRIVATE fmt::fmt)
