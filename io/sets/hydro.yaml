# Diagnostics of a flow with the velocity components u, v and w. Some also need the kinematic
# viscosity nu, or the pressure p and the ratio of specific heats gamma.

constants:
  rho: 1      # A field or a constant of that name replaces this.

functions:
  # The dissipation in a cell, over the dynamic viscosity.
  _deformation(U): 2*inner(sym(grad(U)), sym(grad(U))) - 2/3*trace(grad(U))^2

diagnostics:
  kinetic_energy:
    value: mean(0.5*rho*dot([u, v, w], [u, v, w]))
    description: Mean kinetic energy
  turbulent_energy:
    value: 0.5*(variance(u) + variance(v) + variance(w))
    description: Kinetic energy per unit mass, about the mean flow
  internal_energy:
    value: mean(p)/(gamma - 1)
    description: Mean internal energy of an ideal gas
  enstrophy:
    value: mean(0.5*rho*dot(curl([u, v, w]), curl([u, v, w])))
    description: Mean enstrophy
  helicity:
    value: mean(dot([u, v, w], curl([u, v, w])))
    description: Mean helicity
  dissipation:
    value: mean(rho*nu*_deformation([u, v, w]))
    description: Mean viscous dissipation
  taylor_scale:
    value: sqrt(10*nu*turbulent_energy*mean(rho)/dissipation)
    description: Taylor microscale of isotropic turbulence
  taylor_reynolds:
    value: sqrt(2/3*turbulent_energy)*taylor_scale/nu
    description: Reynolds number of the Taylor microscale
  kolmogorov_scale:
    value: (nu^3*mean(rho)/dissipation)^(1/4)
    description: Kolmogorov length
  energy_spectrum:
    value: spectrum([u, v, w])/2
    description: Kinetic energy per unit mass in each shell
  enstrophy_spectrum:
    value: spectrum(curl([u, v, w]))/2
    description: Enstrophy per unit mass in each shell
