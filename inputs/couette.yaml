# A gas between a cold wall at rest and a hot one that slides. The steady state is known, so the run
# measures its own error.
#
#   solver couette.yaml      then      onepass show couette.h5
#
# Try --set grid.cells=[1,64,1], and watch the error in T fall to a quarter.

constants:
  mu: 0.1
  speed: 1
  cold: 1
  hot: 1.2
  cp: 1.4/0.4
  Pr: 0.71

grid:
  cells: [1, 32, 1]
  periodic: [true, false, true]             # Walls at both ends of y.
  faces:                                    # Of s = i/n. The cells are finest at the walls.
    y: (1 + tanh(2*s - 1)/tanh(1))/2

model: {name: navier_stokes, viscosity: mu, prandtl: Pr}

boundaries:
  y: {u: [0, speed], T: [cold, hot]}        # Lower wall, upper wall. Without T, a wall is adiabatic.

initial: {rho: 1, p: cold}

time: {end: 20}

fields:
  steady_T: cold + (hot - cold)*y + Pr*speed^2/(2*cp)*y*(1 - y)

diagnostics:
  u_error: rms(u - speed*y)
  T_error: rms(T - steady_T)
  mass: true                                # Constant to round-off.
  wall_shear_u_y_lower: true                # Tends to mu*speed.
  wall_heat_flux_y_lower: true
  wall_heat_flux_y_upper: true
  U: mean(u, by=y)

output: {file: couette.h5, interval: 0.2}
