# Statistics of a channel with walls at z = -1 and z = 1. The velocities lie on faces.

constants:
  nu: 0.01

diagnostics:
  bulk_velocity: mean(u)
  # The ghost cell mirrors the first one, so their centres are dz apart.
  wall_shear: nu*mean((u - shift(u, z=-1))/dz, where=iz == 0)
  divergence: max(abs(ddx(u) + ddy(v) + ddz(w)))
  U: mean(u, by=z)
  reynolds_stress: mean(u*w, by=z) - U*mean(w, by=z)

output: {file: channel.h5}
