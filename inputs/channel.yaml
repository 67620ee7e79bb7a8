# Turbulent flow between two walls at a friction Reynolds number near 180. Lengths are in half
# heights and speeds in the bulk velocity. The service takes every statistic, in wall units.
#
#   solver channel.yaml      then      onepass plot channel.h5 re_tau_now U_plus u_rms -o channel.png
#
# This size is for a GPU. For a laptop, which then resolves the flow only roughly:
#
#   solver channel.yaml --set constants.n=32 --set time.end=200

constants:
  n: 96                     # Cells across the channel.
  reynolds: 2800            # Of the bulk velocity and the half height.
  mach: 0.25                # Of the bulk velocity, at the walls' temperature.
  T_wall: 1/(1.4*mach^2)
  stretch: 1.8
  settled: 100              # The averages start here.

grid:
  cells: [floor(4*n/3), n, n]
  upper: [2*pi, 1, pi]
  periodic: [true, false, true]
  faces: {y: tanh(stretch*(2*s - 1))/tanh(stretch)}     # From -1 to 1.
  order: 6                  # Along x and z.

model: {name: navier_stokes, viscosity: 1/reynolds}

boundaries:
  y: {T: T_wall}            # The walls take away the heat of friction.

fields:
  # The pressure gradient that drives the flow. It holds the mass flux near 1.
  push: (1 - mean(mx))/0.1
  # Stream functions of rolls along the flow and of oblique waves. Together they trip it.
  rolls: 0.04*(1 - y^2)^2*(sin(4*z + sin(x)) + y*cos(6*z + 2*x + 1) + 0.5*sin(10*z - 3*x))
  waves: 0.04*(1 - y^2)^2*(cos(2*x + 2*z) + y*sin(3*x - 4*z + 2) + 0.5*cos(5*x + 6*z + 3))

sources:                    # Added to the time derivatives of stored fields, at every stage.
  mx: push
  E: push*u                 # Its work.

initial:
  rho: 1
  p: T_wall
  u: 1.25*(1 - y^4) + ddy(waves)
  v: ddz(rolls) - ddx(waves)
  w: -ddy(rolls) + 0.01*(1 - y^2)*(random(1) - 0.5)

time: {end: 300, cfl: 0.95}

diagnostics:
  # Means over the walls and planes at one moment. The disabled ones only serve those below.
  stress_now: {value: (wall_shear_u_y_lower + wall_shear_u_y_upper)/2, enabled: false}
  rho_now: {value: "mean(p, where=iy == 0)/T_wall", enabled: false}    # At the wall.
  U_now: {value: "mean(u, by=y)", enabled: false}
  uu_now: {value: "mean(u^2, by=y)", enabled: false}
  vv_now: {value: "mean(v^2, by=y)", enabled: false}
  ww_now: {value: "mean(w^2, by=y)", enabled: false}
  uv_now: {value: "mean(u*v, by=y)", enabled: false}

  # Their means over time. Until the flow has settled, each is the moment's own.
  stress: if(t < settled, stress_now, time_mean(stress_now, from=settled))
  rho_wall: if(t < settled, rho_now, time_mean(rho_now, from=settled))
  bulk: if(t < settled, mean(u), time_mean(mean(u), from=settled))
  U: if(t < settled, U_now, time_mean(U_now, from=settled))
  uu: if(t < settled, uu_now, time_mean(uu_now, from=settled))
  vv: if(t < settled, vv_now, time_mean(vv_now, from=settled))
  ww: if(t < settled, ww_now, time_mean(ww_now, from=settled))
  uv: if(t < settled, uv_now, time_mean(uv_now, from=settled))

  # In wall units.
  u_tau: sqrt(stress/rho_wall)
  re_tau: reynolds*rho_wall*u_tau
  re_tau_now: reynolds*sqrt(stress_now*rho_now)         # Laminar flow would give 92.
  bulk_plus: bulk/u_tau
  U_plus: U/u_tau
  u_rms: sqrt(abs(uu - U^2))/u_tau
  v_rms: sqrt(vv)/u_tau
  w_rms: sqrt(ww)/u_tau
  uv_plus: uv/u_tau^2

  max_mach: true

output:
  file: channel.h5
  interval: 0.25
  sample: rows              # The means take the rows alone. Steps between them would add little.

checkpoint: {file: channel_state.h5, every: 20000}      # Continue with --resume.

# To see the flow, add this, and open channel.xdmf in ParaView:
# snapshots: {file: channel.h5, interval: 50, fields: [u, v, w], type: float32}
