# Statistics of a flow along x, between two walls at rest at the ends of y. They need the velocity
# components u, v and w, the pressure p and the kinematic viscosity nu. Means are over planes at one
# moment; time_mean(reynolds_stress) also averages over time.
#
# The terms of the budget are 3 x 3 matrices. In a flow of constant density, they add up to the rate
# of change of reynolds_stress.

constants:
  rho: 1      # A field or a constant of that name replaces this.

functions:
  fluctuation(a): a - mean(a, by=y)
  covariance(a, b): mean(outer(fluctuation(a), fluctuation(b)), by=y)
  # These two take the profile d of the distance from a wall.
  second_nearest(d): idxmin(if(d > min(d, over=y), d, 0/0), over=y)
  # A profile's slope at that wall, from the parabola through 0 there and the two nearest planes.
  wall_slope(U, d): extrapolated(U/d, d, idxmin(d, over=y), second_nearest(d))
  extrapolated(f, d, y0, y1): >-
    (interp(f, y=y0)*interp(d, y=y1) - interp(f, y=y1)*interp(d, y=y0))
    /(interp(d, y=y1) - interp(d, y=y0))

fields:
  from_lower_wall: mean(y, by=y) - min(y - dy/2)
  from_upper_wall: max(y + dy/2) - mean(y, by=y)
  fluctuation_gradient: grad(fluctuation([u, v, w]))

diagnostics:
  mean_velocity:
    value: mean([u, v, w], by=y)
    description: Mean velocity
  mean_pressure:
    value: mean(p, by=y)
    description: Mean pressure
  reynolds_stress:
    value: covariance([u, v, w], [u, v, w])
    description: Covariances of the velocity

  u_tau:
    value: >-
      sqrt(nu*(abs(wall_slope(mean_velocity[0], from_lower_wall))
      + abs(wall_slope(mean_velocity[0], from_upper_wall)))/2)
    description: Friction velocity, from the mean stress on both walls
  re_tau:
    value: u_tau*(max(y + dy/2) - min(y - dy/2))/2/nu
    description: Friction Reynolds number
  y_plus:
    value: min(from_lower_wall, from_upper_wall)*u_tau/nu
    description: Distance from the nearer wall, in wall units
  U_plus:
    value: mean_velocity[0]/u_tau
    description: Mean velocity along x, in wall units
  reynolds_stress_plus:
    value: reynolds_stress/u_tau^2
    description: Covariances of the velocity, in wall units

  stress_production:
    value: -2*sym(outer(reynolds_stress[1], ddy(mean_velocity)))
    description: Production by the mean shear
  stress_convection:
    value: -mean_velocity[1]*ddy(reynolds_stress)
    description: Transport by the mean flow towards the walls
  stress_turbulent_transport:
    value: -ddy(mean(outer(fluctuation([u, v, w]), fluctuation([u, v, w]))*fluctuation(v), by=y))
    description: Transport by the fluctuations
  stress_pressure_strain:
    value: 2*mean(fluctuation(p)*sym(fluctuation_gradient), by=y)/mean(rho)
    description: Exchange between components by the pressure
  stress_pressure_transport:
    value: -2*sym(outer([0, 1, 0], ddy(covariance(p, [u, v, w]))))/mean(rho)
    description: Transport by the pressure
  stress_viscous_diffusion:
    value: nu*lap(reynolds_stress)
    description: Diffusion by viscosity
  stress_dissipation:
    value: -2*nu*mean(dot(fluctuation_gradient, transpose(fluctuation_gradient)), by=y)
    description: Dissipation, which is negative
  stress_balance:
    value: >-
      stress_production + stress_convection + stress_turbulent_transport + stress_pressure_strain
      + stress_pressure_transport + stress_viscous_diffusion + stress_dissipation
    description: The sum of those seven terms
  energy_budget:
    value: >-
      [trace(stress_production), trace(stress_turbulent_transport + stress_convection),
      trace(stress_pressure_strain + stress_pressure_transport), trace(stress_viscous_diffusion),
      trace(stress_dissipation), trace(stress_balance)]/2
    description: "Kinetic energy's production, transport, pressure term, diffusion, dissipation and sum"
