"""Two amounts against each other: a line fitted to every row, over a sample of the points."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

from stat_agent_mcp.domain.charts import scales, sentences
from stat_agent_mcp.domain.charts.drawing import ChartData, Drawing
from stat_agent_mcp.domain.charts.figures import FitSeries, ScatterFigures
from stat_agent_mcp.domain.charts.specifications import Cloud, Scatter
from stat_agent_mcp.domain.describing import extreme_values
from stat_agent_mcp.domain.libraries import stats
from stat_agent_mcp.domain.summarising.distributions import (
    BinMomentsOf,
    Box,
    Point,
    PointsOf,
    Range,
)
from stat_agent_mcp.domain.summarising.needs import MomentsOf
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Key, Moments
from stat_agent_mcp.domain.values import quoted

MOST_POINTS = 2000
_BANDS = 10
_MISSED_SHARE, _BEND_ALPHA = 0.1, 0.001
_WITHOUT_ERRORS = "a chart whose where leaves out any values that are errors"


def scatter(data: ChartData) -> Drawing:
    need = MomentsOf(**data.same_rows)
    moments, points = data.source.summary(need), _points(data)
    views = [_view(points.values(), moments, axis) for axis in (0, 1)]
    edges = scales.round_edges(views[0], _BANDS, whole=views[0] == (0, 0))
    bands = data.source.summary(BinMomentsOf(**data.same_rows, edges=tuple(edges)))
    fits = {key: _fit(data, key, moments[key], _inner(bands[key], edges)) for key in data.sizes}
    drawn = sum(map(len, points.values()))
    figures = ScatterFigures(
        points_drawn=drawn, points_sampled=drawn < data.n, groups=[*fits.values()], edges=edges
    )
    notes = [*_sampling(data, drawn), *_strays(data, moments, views)]
    chart = Scatter(
        title=data.titled(f"{data.outcome} against {data.second}"),
        x_label=data.second,
        y_label=data.outcome,
        series=[
            Cloud(data.label(key), points[key], _line(fit, moments[key], views[0]))
            for key, fit in fits.items()
        ],
        x_view=views[0],
        y_view=views[1],
        note=" ".join([f"Least-squares fit to all {data.n:,} rows.", *notes]),
    )
    glimpse, names = data.source.glimpse, [*map(quoted, need.numbers)]
    warnings = [*notes, *extreme_values(need, moments, glimpse, names, _WITHOUT_ERRORS)]
    if any(fit.slope is None for fit in fits.values()):
        warnings.append(f"No line is fitted where {quoted(data.second)} has only one value.")
    summary = sentences.fits(data.outcome, data.second, figures.groups)
    if any(_bends(moments[key], [*bands[key].values()]) for key in fits):
        summary += " A straight line misses the shape, which the means by band show."
    return Drawing(chart, figures, moments, warnings, summary)


def _points(data: ChartData) -> dict[Key, list[Point]]:
    found = data.source.sample(PointsOf(**data.same_rows), MOST_POINTS)
    keyed = [(key, point) for key in data.sizes for point in found.get(key, [])]
    kept = random.Random(0).sample(keyed, min(len(keyed), MOST_POINTS))
    return {key: [point for own, point in kept if own == key] for key in data.sizes}


def _inner(bands: Mapping[int, Moments], edges: Sequence[float]) -> list[Moments | None]:
    return [bands.get(index) for index in range(1, len(edges))]


def _bends(group: Moments, bands: Sequence[Moments]) -> bool:
    """Whether the bands' means account for clearly more of the outcome than the line does."""
    (xx, xy), (_, yy) = group.comoments.tolist()
    extra, left = len(bands) - 2, group.n - len(bands)
    if not (xx and yy and extra > 0 and left > 0):
        return False
    within = sum(float(band.comoments[0, 0]) for band in bands)
    missed = yy - xy / xx * xy - within
    by_chance = stats.f.isf(_BEND_ALPHA, extra, left) * extra * within / left
    return bool(missed > max(_MISSED_SHARE * yy, by_chance))


def _fit(data: ChartData, key: Key, group: Moments, bands: list[Moments | None]) -> FitSeries:
    (xx, xy), (_, yy) = group.comoments.tolist()
    slope = xy / xx if xx else math.nan
    correlation = max(-1, min(xy / math.sqrt(xx) / math.sqrt(yy), 1)) if xx and yy else None
    intercept = group.of(1).mean - slope * group.mean
    return FitSeries(
        **data.series(key),
        slope=slope,
        intercept=intercept,
        correlation=correlation,
        sizes=[band.n if band else 0 for band in bands],
        means=[band.mean if band else None for band in bands],
        standard_deviations=[
            math.sqrt(band.variance) if band and band.n > 1 else None for band in bands
        ],
    )


def _line(fit: FitSeries, group: Moments, view: Range) -> list[Point]:
    if fit.slope is None:
        return []
    ends = max(view[0], float(group.minimum[0])), min(view[1], float(group.maximum[0]))
    return [(x, group.of(1).mean + fit.slope * (x - group.mean)) for x in ends]


def _view(clouds: Iterable[list[Point]], moments: GroupedMoments, axis: int) -> Range:
    boxes = [Box.of(sorted(point[axis] for point in cloud)) for cloud in clouds if cloud]
    whole = _extremes(moments, axis)
    return scales.fitting(scales.view_of(boxes), whole) if boxes else whole


def _extremes(moments: GroupedMoments, axis: int) -> Range:
    return scales.span(float(end[axis]) for m in moments.values() for end in (m.minimum, m.maximum))


def _sampling(data: ChartData, drawn: int) -> Iterator[str]:
    if drawn < data.n:
        yield f"The points are a random sample of {drawn:,} of the {data.n:,} rows."


def _strays(data: ChartData, moments: GroupedMoments, views: list[Range]) -> Iterator[str]:
    for axis, column in enumerate(data.rows.numbers):
        if how_far := scales.beyond(views[axis], _extremes(moments, axis)):
            yield (
                f"Some rows lie outside the chart but count in the fit: {quoted(column)} goes "
                f"{how_far}."
            )
