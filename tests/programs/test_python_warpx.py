"""WarpX's own reduced diagnostics, from the particles and fields that it dumps.

It needs warpx.3d on the PATH, as conda-forge's package warpx has it. With -s it prints the errors.
"""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import onepass
import pytest
from harness import call

INPUT = """
max_step = 20
amr.n_cell = 16 16 16
amr.max_level = 0
geometry.dims = 3
geometry.prob_lo = -20.e-6 -20.e-6 -20.e-6
geometry.prob_hi = 20.e-6 20.e-6 20.e-6
boundary.field_lo = periodic periodic periodic
boundary.field_hi = periodic periodic periodic
algo.particle_shape = 1
particles.species_names = beam
beam.species_type = electron
beam.injection_style = NRandomPerCell
beam.num_particles_per_cell = 4
beam.profile = parse_density_function
beam.density_function(x,y,z) = 1.e24*exp(-(x*x+2*y*y+z*z)/1.e-10)
beam.momentum_distribution_type = gaussian
beam.uz_m = 2
beam.ux_th = 0.3
beam.uy_th = 0.2
beam.uz_th = 0.5
diagnostics.diags_names = dump raw
dump.intervals = 20:20
dump.diag_type = Full
dump.format = openpmd
dump.openpmd_backend = h5
raw.intervals = 20:20
raw.diag_type = Full
raw.plot_raw_fields = 1
warpx.reduced_diags_names = energy relevant histogram probe
reduced_diags.precision = 17
energy.type = ParticleEnergy
relevant.type = BeamRelevant
relevant.species = beam
histogram.type = ParticleHistogram
histogram.species = beam
histogram.bin_number = 20
histogram.bin_min = 1
histogram.bin_max = 3
histogram.histogram_function(t,x,y,z,ux,uy,uz) = uz
probe.type = FieldProbe
probe.probe_geometry = Line
probe.x_probe = -19.e-6
probe.y_probe = -7.e-6
probe.z_probe = -15.e-6
probe.x1_probe = 19.5e-6
probe.y1_probe = 11.e-6
probe.z1_probe = 18.e-6
probe.resolution = 33
probe.interp_order = 1
"""
RAKE = {"line": {"from": [-19e-6, -7e-6, -15e-6], "to": [19.5e-6, 11e-6, 18e-6], "count": 33}}
FIELDS = ["Ex", "Ey", "Ez", "Bx", "By", "Bz"]
# WarpX's columns, in its order. It gives momenta in kg m/s, and its alpha has a factor of c.
BEAM_RELEVANT = [
    "beam_centre",
    "particle_mass*beam_mean_u",
    "beam_gamma",
    "beam_size",
    "particle_mass*beam_spread_u",
    "beam_spread_gamma",
    "beam_emittance",
    "c*beam_alpha",
    "beam_beta",
    "beam_charge",
]


def staggered(name):
    """A field where WarpX keeps it. The file has a line with its one box, and then the values."""
    data = Path(f"diags/raw000020/raw_fields/Level_0/{name}_aux_D_00000").read_bytes()
    header, _, values = data.partition(b"\n")
    last = re.findall(rb"\((\d+),(\d+),(\d+)\)", header)[1]
    return np.frombuffer(values).reshape([int(n) + 1 for n in last[::-1]])


def last_row(name):
    rows = np.loadtxt(f"diags/reducedfiles/{name}.txt", skiprows=1)
    return rows[rows[:, 0] == 20, 2:].squeeze()


@pytest.mark.skipif(not shutil.which("warpx.3d"), reason="no WarpX")
def test_warpx_agrees_to_round_off():
    Path("inputs").write_text(INPUT)
    call("warpx.3d", "inputs")
    with h5py.File("diags/dump/openpmd_000020.h5") as dump:
        beam = dump["data/20/particles/beam"]
        mass = float(np.ravel(beam["mass"].attrs["value"])[0])
        columns = {axis: beam[f"position/{axis}"][:] for axis in "xyz"}
        columns |= {f"u{axis}": beam[f"momentum/{axis}"][:] / mass for axis in "xyz"}
        columns["w"] = beam["weighting"][:]
    asked = {f"relevant{i}": text for i, text in enumerate(BEAM_RELEVANT)} | {
        "energy": "beam_energy",
        "spectrum": "histogram(uz/c, bins=20, min=1, max=3, weight=w, of=beam)",
        "probe": f"values([{', '.join(FIELDS)}], of=rake)",
    }
    found = onepass.reduce(
        asked,
        {name: staggered(name) for name in FIELDS},
        particles={"beam": columns},
        points={"rake": RAKE},
        include="beam",
        constants={"particle_mass": mass},
        lower=-20e-6,
        upper=20e-6,
        periodic=True,
    )
    relevant = np.hstack([found[f"relevant{i}"] for i in range(len(BEAM_RELEVANT))])
    probe = last_row("probe")[:, 3:9]
    errors = {
        "ParticleEnergy": found["energy"] / last_row("energy")[1] - 1,
        "BeamRelevant": relevant / last_row("relevant") - 1,
        "ParticleHistogram": found["spectrum"] / last_row("histogram") - 1,
        "FieldProbe": (found["probe"] - probe) / abs(probe).max(axis=0),
    }
    for name, error in errors.items():
        print(f"{name}: {np.abs(error).max():.1e}")
        assert np.abs(error).max() < 1e-11, name
