"""Predict n for a generated network, from file to file. This step needs no R.

Usage: RESIDLENS_DATA=FOLDER python 3-predict.py [REACHES]
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import residlens as rl

out = Path("residlens-lab")
size = int(sys.argv[1]) if sys.argv[1:] else 2_700_000

# Generated: the real reaches drawn again and again, gaps and sentinels included, with the good values jittered.
real = pd.read_csv(Path(os.environ["RESIDLENS_DATA"]) / "rivers/nhdplus_reaches.csv")
random = np.random.default_rng(0)
network = real[["slope", "arbolatesu", "lengthkm", "pathlength"]].sample(size, replace=True, random_state=random)
network = network.mask(network > 1e-5, network * random.lognormal(0, 0.2, network.shape)).reset_index(drop=True)
network.insert(0, "comid", np.arange(1, size + 1))
network.to_parquet(out / "network.parquet")

outcomes = rl.load(out / "roughness.rlens").predict_file(out / "network.parquet", out / "n.parquet")
print(outcomes.to_string(), *outcomes.attrs["notes"], sep="\n")
