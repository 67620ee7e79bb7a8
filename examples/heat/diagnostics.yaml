# What the three heat solvers record. Edit it and run again: nothing is rebuilt.

constants:
  r: 0.2                    # The solvers' diffusion number.

fields:
  exact: (1 - 8*r*sin(dx/2)^2)^step*sin(x)*sin(y)    # The discrete scheme's solution.

diagnostics:
  energy: {value: integral(T^2), units: K2 m2}
  hottest: argmax(T)
  steepest: max(sqrt(ddx(T)^2 + ddy(T)^2))           # Derivatives read the ghost cells.
  profile: rms(T, by=y)
  error: max(abs(T - exact))

output: {file: heat.h5, every: 10}
stop: energy < 5
