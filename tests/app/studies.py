import numpy as np
import pandas as pd

MARKUP = "<img src=x onerror=window.injected=1>"


def clinic(n_patients=60):
    """Two visits each. Every outcome follows x0 and the site, and x1 follows only the site."""
    random = np.random.default_rng(3)
    site = random.integers(3, size=n_patients)
    x = random.normal(size=(n_patients, 6))
    x[:, 1] += 3 * (site == 1)
    risk = 2 * x[:, 0] + 3 * (site == 1)
    patients = pd.DataFrame(
        {
            "patient": np.arange(n_patients) + 100,
            "site": site + 1,
            "days": (1000 * random.exponential(np.exp(-risk))).round(2),
            "status": random.choice(["died", "alive", "moved"], n_patients, p=[0.7, 0.2, 0.1]),
            "level": risk + random.normal(size=n_patients),
            "state": np.where(risk + random.normal(size=n_patients) > 1, "ill", "well"),
        }
    )
    rows = np.repeat(np.arange(n_patients), 2)
    visits = pd.DataFrame(x[rows] + 0.2 * random.normal(size=(len(rows), 6))).add_prefix("x")
    return visits.join(patients.iloc[rows].reset_index(drop=True))
