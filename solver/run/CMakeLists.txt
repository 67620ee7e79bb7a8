target_sources(onepass_solver_parts PRIVATE
  checkpoint.cpp launch.cpp memory.cpp report.cpp run.cpp timeline.cpp)
