# Statistics of a flow along x, between two walls at the ends of y. They need the velocity
# components u, v and w, the pressure p and the kinematic viscosity nu. Means are over planes at one
# moment; time_mean(reynolds_stress) also averages over time.
#
# The terms of the budget are 3 x 3 matrices. In a flow of constant density, they add up to the rate
# of change of reynolds_stress.

constants:
  rho: 1      # A field or a constant of that name replaces this.

functions:
  _fluctuation(a): a - mean(a, by=y)
  _covariance(a, b): mean(outer(_fluctuation(a), _fluctuation(b)), by=y)
  # A profile's slope at a wall, from the parabola through the three nearest planes, so that the wall
  # may move. The profile d is the distance from that wall, and n counts the planes from it.
  _wall_slope(U, d, n): >-
    _chord(U, d, n, 1) - (_chord(U, d, n, 2) - _chord(U, d, n, 1))
    *(_plane(d, n, 1) + _plane(d, n, 2))/(_plane(d, n, 3) - _plane(d, n, 1))
  _chord(U, d, n, i): (_plane(U, n, i + 1) - _plane(U, n, i))/(_plane(d, n, i + 1) - _plane(d, n, i))
  _plane(f, n, i): min(if(n == i, f, 1/0), over=y)

fields:
  _lower_wall: min(shift(y, y=-0.5))
  _upper_wall: max(shift(y, y=0.5))
  _from_lower_wall: mean(y, by=y) - _lower_wall
  _from_upper_wall: _upper_wall - mean(y, by=y)
  _planes_from_below: cumsum(_from_lower_wall > 0, over=y)
  _planes_from_above: max(_planes_from_below, over=y) + 1 - _planes_from_below
  _gradient: grad(_fluctuation([u, v, w]))

diagnostics:
  mean_velocity:
    value: mean([u, v, w], by=y)
    description: Mean velocity
  mean_pressure:
    value: mean(p, by=y)
    description: Mean pressure
  reynolds_stress:
    # The variances square a velocity on faces where it lies, which interpolation would damp.
    value: >-
      if([[1, 0, 0], [0, 1, 0], [0, 0, 1]], outer(variance([u, v, w], by=y), [1, 1, 1]),
      _covariance([u, v, w], [u, v, w]))
    description: Covariances of the velocity

  u_tau:
    value: >-
      sqrt(nu*(abs(_wall_slope(mean_velocity[0], _from_lower_wall, _planes_from_below))
      + abs(_wall_slope(mean_velocity[0], _from_upper_wall, _planes_from_above)))/2)
    description: Friction velocity, from the mean stress on both walls
  re_tau:
    value: u_tau*(_upper_wall - _lower_wall)/2/nu
    description: Friction Reynolds number
  y_plus:
    value: min(_from_lower_wall, _from_upper_wall)*u_tau/nu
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
    value: >-
      -ddy(mean(outer(_fluctuation([u, v, w]), _fluctuation([u, v, w]))*_fluctuation(v), by=y))
    description: Transport by the fluctuations
  stress_pressure_strain:
    value: 2*mean(_fluctuation(p)*sym(_gradient), by=y)/mean(rho)
    description: Exchange between components by the pressure
  stress_pressure_transport:
    value: -2*sym(outer([0, 1, 0], ddy(_covariance(p, [u, v, w]))))/mean(rho)
    description: Transport by the pressure
  stress_viscous_diffusion:
    value: nu*lap(reynolds_stress)
    description: Diffusion by viscosity
  stress_dissipation:
    value: -2*nu*mean(dot(_gradient, transpose(_gradient)), by=y)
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
