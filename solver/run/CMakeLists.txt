target_sources(onepass_solver_parts PRIVATE
  cgroup.cpp checkpoint.cpp launch.cpp memory.cpp node.cpp report.cpp run.cpp timeline.cpp)
