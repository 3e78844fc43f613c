"""A generated experiment with several rows for each user."""

import numpy as np
import pandas as pd

ARMS = {"grouping_column": "arm", "control_value": "old"}


def visits(users=300, seed=0):
    random = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "user": np.arange(users),
            "arm": random.choice(["old", "new", "bold"], users),
            "device": random.choice(["phone", "desk"], users),
            "before": random.gamma(9, 2, users).round(2),
        }
    )
    rows = people.loc[people.index.repeat(random.integers(1, 4, users))].reset_index(drop=True)
    rows["spend"] = (rows.before + random.normal(2 * (rows.arm == "new"), 3)).round(2)
    rows["pages"] = random.integers(1, 9, len(rows))
    rows["bought"] = np.where(random.random(len(rows)) < 0.4, "yes", "no")
    return rows


def columns_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def comparison(result, metric, treatment="new", segment=None):
    family = result["comparisons" if segment is None else "segment_comparisons"]
    wanted = (metric, treatment, segment)
    [found] = [x for x in family if (x["metric"], x["treatment"], x.get("segment")) == wanted]
    return found


def with_gaps(rows):
    """A fifth of users have no covariate, most others have it once, and some rows lack spend."""
    is_known = (rows.user % 5 > 0) & (~rows.user.duplicated() | (rows.user % 3 == 0))
    return rows.assign(
        before=rows.before.where(is_known), spend=rows.spend.where(rows.index % 13 > 0)
    )
