"""Lifelike tables with nothing wrong in them, and short ways to ask about them."""

import numpy as np
from scipy import special

COUNTRIES = np.array(["US", "GB", "DE", "FR", "IN", "BR", "CA", "JP", "ES", "MX", "NL", "SE"])
ARMS = np.array(["A", "B"])


def run_test(test_id, outcome, group=None, **arguments):
    grouping = {"grouping_column": group} if group else {}
    return {"test_id": test_id, "outcome_column": outcome, **grouping, **arguments}


def of_arms(test_id, outcome, **arguments):
    return run_test(test_id, outcome, "arm", group_values=["B", "A"], **arguments)


def readout(*metrics, **arguments):
    return {"grouping_column": "arm", "control_value": "A", "metrics": list(metrics), **arguments}


def fit(model, outcome, *predictors, **arguments):
    return {"model": model, "outcome_column": outcome, "predictors": list(predictors), **arguments}


def popular(rng, kinds, size):
    """Zipf's law: the k-th kind is 1/k as common as the first."""
    shares = 1 / np.arange(1, kinds + 1)
    return rng.choice(kinds, size, p=shares / shares.sum())


def dates(days):
    return (np.datetime64("2024-01-01") + days).astype(str)


def ages(rng, size):
    return (18 + rng.gamma(4, 5.5, size)).clip(max=90).astype(int)


def customers(rng, n):
    """A row each, randomised. Spending depends on age, country and plan, and grows with tenure."""
    age, country, plan = ages(rng, n), popular(rng, 12, n), popular(rng, 3, n)
    joined, treated = rng.integers(730, size=n), rng.integers(2, size=n)
    habit = rng.normal(0.012 * (age - 40) + 0.3 * plan - joined / 2000, 0.6)
    habit += rng.normal(0, 0.3, 12)[country]
    revenue = (rng.lognormal(3 + habit, 0.8) * (rng.random(n) < special.expit(habit))).round(2)
    return {
        "id": 10_001 + joined.argsort().argsort(),
        "arm": ARMS[treated],
        "variant": 101 + treated,
        "age": age,
        "age_band": np.array(["young", "middle", "older"])[np.digitize(age, [30, 50])],
        "country": COUNTRIES[country],
        "plan": np.array(["free", "plus", "pro"])[plan],
        "price": np.array([0, 9.99, 24.99])[plan],
        "device": np.array(["phone", "desktop", "tablet"])[popular(rng, 3, n)],
        "joined": dates(joined),
        "sessions": 1 + rng.poisson(rng.gamma(2, 2 * np.exp(habit / 2))),
        "rating": np.digitize(rng.normal(habit), [-1.5, -1, -0.3, 0.6]) + 1,
        "before": rng.lognormal(3 + habit, 0.4).round(2),
        "revenue": revenue,
        "bought": 1 * (revenue > 0),
        "points": (revenue // 5).astype(int),
    }


def orders(rng, n):
    """One for each buyer, from a catalogue in which a few products sell most. Sales grow."""
    product, quantity = popular(rng, 150, n), rng.geometric(0.6, n)
    cents = (100 * rng.lognormal(3, 0.8, 150).round() + 99).astype(int)[product]
    day = (60 * rng.power(1.5, n)).astype(int)
    country = popular(rng, 12, n)
    return {
        "id": 1 + day.argsort().argsort(),
        "arm": rng.choice(ARMS, n),
        "day": dates(day),
        "hour": rng.normal(15, 4, n).astype(int) % 24,
        "product": np.char.add("SKU-", product.astype(str)),
        "cents": cents,
        "quantity": quantity,
        "total": (cents * quantity / 100 * (1 + day / 100)).round(2),
        "country": COUNTRIES[country],
        "exchange_rate": rng.lognormal(0, 0.4, 12).round(4)[country],
        "returned": rng.binomial(1, 0.12, n),
    }


def patients(rng, n):
    """Randomised within eight hospitals that differ, and numbered in order of enrolment."""
    age, male, site = ages(rng, n), rng.integers(2, size=n), popular(rng, 8, n)
    height = rng.normal(163 + 13 * male, 7).round().astype(int)
    mass = (rng.lognormal(3.25, 0.15, n) * (height / 100) ** 2).round(1)
    first = rng.normal(100 + 0.5 * age + 0.1 * mass + rng.normal(0, 4, 8)[site], 12)
    event, leaving = rng.exponential(900 * np.exp((40 - age) / 40)), rng.uniform(200, 1100, n)
    second = rng.normal(first - 3, 8).round().astype(int)
    return {
        "id": 1 + np.arange(n),
        "arm": ARMS[rng.permutation(n) % 2],
        "enrolled": dates(np.sort(rng.integers(500, size=n))),
        "site": 1 + site,
        "sex": np.array(["F", "M"])[male],
        "age": age,
        "born": 2024 - age,
        "height": height,
        "mass": mass,
        "first": first.round().astype(int),
        "second": second,
        "change": second - first.round().astype(int),
        "visits": rng.poisson(np.exp(age / 50)),
        "days": np.ceil(np.minimum(event, leaving)).astype(int),
        "died": 1 * (event < leaving),
    }


def employees(rng, n):
    """Not randomised. Pay follows schooling, experience and grade, all of them whole numbers."""
    schooling = rng.choice([9, 10, 11, 12, 13, 14, 16, 18, 20], n, p=_SCHOOLING)
    age, union = ages(rng, n), rng.binomial(1, 0.3, n)
    years = (age - schooling - 6).clip(0)
    wage = rng.lognormal(1.6 + 0.08 * schooling + 0.03 * years - 0.0005 * years**2 + union / 8, 0.4)
    return {
        "id": 1 + (-wage).argsort().argsort(),
        "schooling": schooling,
        "degree": np.where(schooling >= 16, "yes", "no"),
        "age": age,
        "years": years,
        "union": union,
        "region": np.array(["north", "south", "east", "west"])[rng.integers(4, size=n)],
        "children": rng.poisson(1.2, n),
        "hours": rng.choice([20, 30, 35, 38, 40, 40, 40, 45, 50], n),
        "wage": wage.round(2),
        "log_wage": np.log(wage),
        "grade": (6 * np.log(wage)).astype(int),
    }


_SCHOOLING = [0.03, 0.04, 0.05, 0.35, 0.08, 0.12, 0.22, 0.08, 0.03]


def visits(rng, n, each=5, likeness=1.0):
    """Several rows for each user, who was randomised."""
    users = n // each
    user = np.repeat(range(users), 1 + rng.poisson(each - 1, users))
    own = rng.normal(0, likeness, users)[user]
    return {
        "user": rng.choice(900_000, users, replace=False)[user],
        "arm": ARMS[rng.permutation(users) % 2][user],
        "country": COUNTRIES[popular(rng, 12, users)][user],
        "day": dates(rng.integers(28, size=len(user))),
        "minutes": rng.normal(20 + 4 * own, 4).round(1),
        "clicked": rng.binomial(1, special.expit(1.5 * own - 0.5)),
    }


def states(rng, n, count=50, treated=25):
    """A panel of ten years, in which some states change a law in the sixth."""
    cell = np.arange(max(n, 10 * count)) % (10 * count)
    state, year = np.divmod(cell, 10)
    law = 1 * ((state < treated) & (year >= 5))
    drift = rng.normal(0, 0.4, (count, 10)).cumsum(axis=1).ravel()[cell]
    y = rng.normal(rng.normal(0, 2, count)[state] + 0.2 * year + drift)
    return {"state": rng.permutation(count)[state], "year": 2010 + year, "law": law, "y": y}


def poll(rng, n):
    """The young are undersampled and vote otherwise. Raked weights average 1."""
    group = rng.choice(3, n, p=[0.1, 0.3, 0.6])
    weights = np.array([3.5, 1.2, 0.5])[group] * rng.lognormal(0, 0.25, n)
    return {
        "id": np.arange(n),
        "band": np.array(["young", "middle", "older"])[group],
        "region": rng.integers(1, 5, n),
        "vote": rng.binomial(1, np.array([0.75, 0.5, 0.3])[group]),
        "trust": rng.normal(6 - group, 1.5).round(1),
        "w": (weights / weights.mean()).round(4),
    }


def admissions(rng, n):
    """A row for each department, arm and decision, with how many applied."""
    departments = 6 if n < 1000 else n // 4
    department, rest = np.divmod(np.arange(4 * departments), 4)
    return {
        "department": np.char.add("D", department.astype(str)),
        "arm": ARMS[rest // 2],
        "admitted": rest % 2,
        "n": 1 + rng.poisson(rng.gamma(3, 40, len(rest))),
    }


def instrumented(rng, n, strength=0.6, leak=0.0):
    a, b, hidden = rng.normal(size=(3, n))
    x = rng.normal(strength * (a + b) + hidden)
    return {"a": a, "b": b, "x": x, "y": rng.normal(0.5 * x + hidden + leak * b)}


IV = fit("iv_2sls", "y", endogenous=["x"], instruments=["a", "b"])
DIFFERENCES = fit("ols", "y", "law", fixed_effects=["state", "year"], cluster_column="state")
