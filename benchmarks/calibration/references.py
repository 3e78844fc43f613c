"""p-values from statsmodels, for power to be compared with."""

import numpy as np
import statsmodels.api as sm


def with_constant(*columns):
    """The first column's coefficient is then the one at position 0."""
    return np.column_stack([*columns, np.ones(len(columns[0]))])


def errors(kind, clusters=None):
    if clusters is not None:
        return {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    return {"cov_type": kind}


def slope(y, *columns, weights=1.0, kind="HC1", clusters=None):
    """Of the first column, by least squares."""
    model = sm.WLS(y, with_constant(*columns), weights)
    return model.fit(**errors(kind, clusters), use_t=True).pvalues[0]


def weighted_mean(y, weights):
    return sm.WLS(y, np.ones(len(y)), weights).fit(cov_type="HC1", use_t=True).pvalues[0]


def equal_means(y, groups, weights=1.0, clusters=None):
    dummies = [groups == group for group in np.unique(groups)[1:]]
    return sm.WLS(y, with_constant(*dummies), weights).fit(**errors("HC1", clusters)).f_pvalue
