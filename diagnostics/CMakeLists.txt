onepass_library(diagnostics
  agenda.cpp cadence.cpp columns.cpp definitions.cpp fields.cpp functions.cpp history.cpp
  progress.cpp sampler.cpp service.cpp syntax.cpp text.cpp)
target_link_libraries(onepass_diagnostics PUBLIC onepass::reductions PRIVATE fmt::fmt)
