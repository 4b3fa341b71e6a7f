"""pyBKT's side of benchmarks/bkt.py, for an interpreter that has its C++ build.

Reads FOLDER/log.csv. Writes each variant's fitted parameters and predictions to FOLDER/peer.json.
Any further arguments name the variants to fit.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from pyBKT.fit import E_step
from pyBKT.models import Model

assert E_step.__file__.endswith(".so"), "this is not pyBKT's C++ build"
folder = Path(sys.argv[1])
log = pd.read_csv(folder / "log.csv", dtype={"skill_name": str})
few_skills = log[log["skill_name"].isin(log["skill_name"].value_counts().index[:5])]
# Not multigs or multilearn: there, the C++ build disagrees with pyBKT's own Python build.
variants = {
    "plain": (log, {}),
    "forgetting": (few_skills, {"forgets": True, "num_fits": 1}),
}
results = {}
for name in sys.argv[2:] or variants:
    rows, options = variants[name]
    model = Model(seed=0, parallel=False)
    started = time.process_time()
    model.fit(data=rows.copy(), **options)
    results[name] = {
        "seconds": time.process_time() - started,
        "parameters": model.params().reset_index().to_numpy().tolist(),
        "rows": rows["order_id"].tolist(),
        "p": model.predict(data=rows.copy())
        .sort_values("order_id")["correct_predictions"]
        .tolist(),
    }
(folder / "peer.json").write_text(json.dumps(results))
