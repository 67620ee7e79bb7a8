# All of hydro, and diagnostics of a magnetic field with the components Bx, By and Bz. Its units are
# those in which the magnetic energy is B^2/2, so that the current is the curl of B.

include: hydro

diagnostics:
  magnetic_energy:
    value: mean(0.5*dot([Bx, By, Bz], [Bx, By, Bz]))
    description: Mean magnetic energy
  cross_helicity:
    value: mean(dot([u, v, w], [Bx, By, Bz]))
    description: Mean cross helicity
  current:
    value: sqrt(mean(dot(curl([Bx, By, Bz]), curl([Bx, By, Bz]))))
    description: Root mean square of the current
  max_current:
    value: sqrt(max(dot(curl([Bx, By, Bz]), curl([Bx, By, Bz]))))
    description: Greatest current
  div_B:
    value: max(abs(div([Bx, By, Bz])))
    description: Greatest divergence of the magnetic field
  magnetic_spectrum:
    value: spectrum([Bx, By, Bz])/2
    description: Magnetic energy in each shell
