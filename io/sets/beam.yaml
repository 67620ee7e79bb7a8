# A beam of charged particles, in the set `beam`. It needs the columns x, y and z, the momenta per
# unit of mass ux, uy and uz, which are gamma times the velocity, and the weight w. A column, a
# constant or a field may give the mass and the charge of one particle. The defaults are an electron's
# in SI units.
#
# The functions serve any set, as in `emittance(x, ux, ions)`.

constants:
  c: 299792458
  particle_mass: 9.1093837139e-31
  particle_charge: -1.602176634e-19

functions:
  lorentz_factor(U): sqrt(1 + dot(U, U)/c^2)
  # This form of (gamma - 1) c^2 loses no digits at a low speed.
  specific_kinetic_energy(U): dot(U, U)/(1 + lorentz_factor(U))
  _about_mean(a, set): a - mean(a, weight=w, of=set)
  # The second term corrects for the rounding of the means.
  beam_covariance(a, b, set): >-
    mean(_about_mean(a, set)*_about_mean(b, set), weight=w, of=set)
    - mean(_about_mean(a, set), weight=w, of=set)*mean(_about_mean(b, set), weight=w, of=set)
  _spread(a, set): sqrt(max(beam_covariance(a, a, set), 0))
  emittance(a, u, set): >-
    sqrt(max(beam_covariance(a, a, set)*beam_covariance(u, u, set)
    - beam_covariance(a, u, set)^2, 0))/c
  twiss_alpha(a, u, set): -beam_covariance(a, u, set)/(c*emittance(a, u, set))
  twiss_beta(a, u, set): beam_covariance(a, a, set)/emittance(a, u, set)

diagnostics:
  beam_charge:
    value: sum(w*particle_charge, of=beam)
    description: Total charge
  beam_energy:
    value: sum(w*particle_mass*specific_kinetic_energy([ux, uy, uz]), of=beam)
    description: Total kinetic energy
  beam_momentum:
    value: sum(w*particle_mass*[ux, uy, uz], of=beam)
    description: Total momentum
  beam_centre:
    value: mean([x, y, z], weight=w, of=beam)
    description: Mean position
  beam_size:
    value: _spread([x, y, z], beam)
    description: Root mean square distance from the centre, along each axis
  beam_mean_u:
    value: mean([ux, uy, uz], weight=w, of=beam)
    description: Mean momentum per unit of mass
  beam_spread_u:
    value: _spread([ux, uy, uz], beam)
    description: Root mean square spread of the momentum per unit of mass
  beam_gamma:
    value: mean(lorentz_factor([ux, uy, uz]), weight=w, of=beam)
    description: Mean Lorentz factor
  beam_spread_gamma:
    value: _spread(lorentz_factor([ux, uy, uz]), beam)
    description: Root mean square spread of the Lorentz factor
  beam_emittance:
    value: emittance([x, y, z], [ux, uy, uz], beam)
    description: Normalised emittance along each axis
  beam_alpha:
    value: twiss_alpha([x, y], [ux, uy], beam)
    description: Twiss alpha along x and y
  beam_beta:
    value: twiss_beta([x, y], [ux, uy], beam)
    description: Twiss beta along x and y, with respect to the normalised emittance
