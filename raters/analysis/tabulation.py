"""From a design to the named tables that files, pages and the API all show."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from raters.analysis.design import Design
from raters.analysis.rating_set import SITTING, codes, flags
from raters.analysis.scores.fitted import score_fit, typical_rater
from raters.analysis.scores.marksheet import SUBSCORE_COLUMNS
from raters.analysis.scores.requirements import usual_work
from raters.analysis.scores.weights import Weighting
from raters.analysis.statistics.agreement import agreement
from raters.analysis.statistics.bias import bias
from raters.analysis.statistics.categories import category_use
from raters.analysis.statistics.linking import linked_groups
from raters.analysis.statistics.mean_squares import mean_squares
from raters.analysis.statistics.separation import separation
from raters.engine import Comparison, Estimate, Fit
from raters.engine.inputs import Indices
from raters.reporting import sentences

LIBRARIES = ("numpy", "scipy", "numba", "pymc", "nutpie")
LARGEST_ADJUSTMENTS = 200
ABILITY_COLUMNS = [
    *("examinee", "ability", "sd", "raw_mean", "fair_score", "fair_score_sd", "attempt", "ratings", "linked_group"),
    *("out_of", "shrunken_score", "shrunken_score_sd"),
]
ALERT_COLUMNS = ["rater", "kind", "size", "message", "direction", "points", "ratings", "since_slot", "since"]


@dataclass(frozen=True)
class Analysis:
    """`summary` is plain JSON."""

    summary: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]


def tabulate(design: Design, fit: Fit, weighting: Weighting | None = None, monitoring: Fit | None = None) -> Analysis:
    """`monitoring` is the fit of `design.with_monitored`, from which only the monitored raters' rows are taken."""
    ratings, weighting = design.ratings, weighting or Weighting()
    rater_groups, examinee_groups = linked_groups(ratings, design.anchors)
    rater_agreement, panel_agreement = agreement(ratings)
    typical = typical_rater(ratings, fit, design.items)
    sheet, scores = score_fit(named_marks(design), ratings, fit, typical, weighting)
    abilities = scores.assign(ratings=np.bincount(ratings.examinee), linked_group=examinee_groups)[ABILITY_COLUMNS]
    adjustment = (abilities["fair_score"] - abilities["raw_mean"]).abs()
    about_raters = _about_raters(design, fit, rater_groups, rater_agreement)
    if design.with_monitored and monitoring:
        about_raters = _with_monitored(about_raters, design, design.with_monitored, monitoring)
    tables = {
        **about_raters,
        "abilities": abilities,
        "marks": sheet.marks,
        "subscores": sheet.subscores() if len(design.items) > 1 else pd.DataFrame(columns=SUBSCORE_COLUMNS),
        "typical_rater": typical.table(),
        "panel": _panel(design, fit),
        "items": _items(design, fit),
        "categories": _categories(design, fit, by_rater=False),
        "separation": _separation(fit),
        "adjustments": abilities.loc[adjustment.nlargest(LARGEST_ADJUSTMENTS).index].reset_index(drop=True),
    }
    live = design.source.frame if ratings.sets_standard is None else design.source.frame[ratings.sets_standard]
    counts, edges = np.histogram(fit.ability.mean, bins=int(np.clip(np.sqrt(ratings.examinees), 5, 30)))
    diagnostics = {} if fit.diagnostics is None else vars(fit.diagnostics)
    summary = {
        "model": fit.model,
        "tier": fit.tier,
        "ratings": len(ratings),
        "seconds": fit.seconds,
        **{name: value for name, value in diagnostics.items() if not name.endswith("_terms") or np.isscalar(value)},
        "seed": fit.seed,
        "examinees": ratings.examinees,
        "raters": ratings.raters,
        "items": len(design.items),
        "slots": ratings.slots,
        "timed": ratings.time is not None,
        "slot_rule": design.slots.description,
        "spread": fit.spread,
        "halo": fit.halo,
        "reference_severity": fit.reference_severity,
        "anchored": bool(design.anchors),
        "shift_separable": fit.shift_separable,
        "linked_groups": rater_groups.max(),
        "agreement": panel_agreement,
        "total": weighting.total,
        "usual_work": usual_work(live),
        "mean_adjustment": adjustment.mean(),
        "ability_histogram": {"counts": counts.tolist(), "edges": edges.tolist()},
        "cautions": [*sentences.cautions(design, fit, rater_groups), *sentences.score_cautions(design, weighting)],
        "notes": [*design.source.notes, *design.describe(), *sentences.remarks(design)],
        "versions": {library: version(library) for library in LIBRARIES},
    }
    return Analysis(plain(summary), tables)


def _about_raters(design: Design, fit: Fit, groups: Indices, agreement: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        "severity": _severity(design, fit),
        "raters": _raters(design, fit).join(agreement).assign(linked_group=groups, counted=True),
        "alerts": _alerts(design, fit, groups),
        "rater_categories": _categories(design, fit, by_rater=True),
        "bias": _bias(design, fit),
    }


def _with_monitored(
    tables: dict[str, pd.DataFrame], design: Design, everybody: Design, fit: Fit
) -> dict[str, pd.DataFrame]:
    """Adds the monitored raters' rows, moved so that the counted raters have the same mean severity in both fits."""
    groups = linked_groups(everybody.ratings, everybody.anchors)[0]
    more = _about_raters(everybody, fit, groups, agreement(everybody.ratings)[0])
    more["raters"]["counted"] = False
    both = tables["raters"].merge(more["raters"][["rater", "severity"]], on="rater", suffixes=("", "_beside"))
    shift = np.average(both["severity"] - both["severity_beside"], weights=both["ratings"])
    more["raters"]["severity"] += shift
    more["severity"][["severity", "lower", "upper"]] += shift
    joined = {}
    for name, table in tables.items():
        added = more[name][more[name]["rater"].isin(design.monitored)]
        joined[name] = pd.concat([table, added], ignore_index=True) if len(added) else table
    return joined


def named_marks(design: Design) -> pd.DataFrame:
    """The columns of a table of marks that need no fit."""
    frame, slot = design.source.frame.reset_index(drop=True), design.ratings.slot
    labels = pd.Categorical(design.slots.labels)
    return frame[[name for name in ("rating", *SITTING, "task", "criterion", "rater") if name in frame]].assign(
        examinee=frame["examinee"].astype(frame["examinee"].cat.categories.dtype),
        slot=slot + 1,
        label=labels[slot],
        adjudication=flags(frame, "adjudication"),
    )


def ranking_rows(ranking: list[Comparison]) -> list[dict[str, Any]]:
    return [plain({"model": row.model, "waic": row.waic, "loo": row.loo} | asdict(row)) for row in ranking]


def plain(value: Any) -> Any:
    """For JSON, which has no NumPy scalars and no NaN."""
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _named(names: list[str], index: Any) -> Any:
    return pd.array(names, dtype="str").take(np.asarray(index))


def _limits(estimate: Estimate, name: str, at: Any = ...) -> dict[str, Any]:
    return {name: estimate.mean[at], "sd": estimate.sd[at], "lower": estimate.lower[at], "upper": estimate.upper[at]}


def _item_names(design: Design, index: Any) -> dict[str, Any]:
    tasks, criteria = zip(*design.items, strict=True)
    return {"task": _named(list(tasks), index), "criterion": _named(list(criteria), index)}


def _severity(design: Design, fit: Fit) -> pd.DataFrame:
    ratings = design.ratings
    rater, slot = at = np.nonzero(~np.isnan(fit.severity.mean))
    counts = np.bincount(ratings.rater * ratings.slots + ratings.slot, minlength=fit.severity.mean.size)
    return pd.DataFrame(
        {
            "rater": _named(design.raters, rater),
            "slot": slot + 1,
            **_limits(fit.severity, "severity", at),
            "ratings": counts[rater * ratings.slots + slot],
            "label": _named(design.slots.labels, slot),
        }
    )


def _panel(design: Design, fit: Fit) -> pd.DataFrame:
    ratings = design.ratings
    counts = np.bincount(ratings.slot)
    table = pd.DataFrame(
        {
            "slot": np.arange(ratings.slots) + 1,
            **_limits(fit.panel_severity, "severity"),
            "ratings": counts,
            "label": design.slots.labels,
            "mean_score": np.bincount(ratings.slot, ratings.score) / np.where(counts, counts, np.nan),
        }
    )
    return table.assign(cohort_ability=pd.Series(fit.cohort_means) if ratings.period is None else np.nan)


def _raters(design: Design, fit: Fit) -> pd.DataFrame:
    ratings = design.ratings
    counts = np.bincount(ratings.rater)
    course = pd.DataFrame(fit.severity.mean.T)
    return pd.DataFrame(
        {
            "rater": design.raters,
            "ratings": counts,
            "severity": fit.mean_severity.mean,
            "consistency": fit.consistency.mean,
            **mean_squares(ratings.rater, ratings.score, fit.usual_predictions).to_dict("series"),
            "severity_sd": fit.mean_severity.sd,
            "consistency_sd": fit.consistency.sd,
            "change": course.ffill().iloc[-1] - course.bfill().iloc[0],
            "mean_score": np.bincount(ratings.rater, ratings.score) / counts,
        }
    )


def _items(design: Design, fit: Fit) -> pd.DataFrame:
    ratings = design.ratings
    counts = np.bincount(ratings.item)
    return pd.DataFrame(
        {
            **_item_names(design, np.arange(len(design.items))),
            "scale": [str(design.source.scales[item]) for item in design.items],
            "ratings": counts,
            "mean_score": np.bincount(ratings.item, ratings.score) / counts,
            **_limits(fit.difficulty, "difficulty"),
        }
    ).join(mean_squares(ratings.item, ratings.score, fit.usual_predictions))


def _categories(design: Design, fit: Fit, *, by_rater: bool) -> pd.DataFrame:
    unit = design.ratings.rater if by_rater else np.zeros_like(design.ratings.rater)
    use = category_use(design.ratings, unit, fit.steps if by_rater else fit.usual_steps[None], fit.ability.mean)
    who = {"rater": _named(design.raters, use["unit"])} if by_rater else {}
    return pd.DataFrame({**who, **_item_names(design, use["item"])}).join(use.drop(columns=["unit", "item"]))


def _bias(design: Design, fit: Fit) -> pd.DataFrame:
    frame, group = design.source.frame, design.examinees["group"]
    levels = {
        "group": (codes(design.examinees, "group")[design.ratings.examinee], group.cat.categories),
        "task": (codes(frame, "task"), frame["task"].cat.categories),
        "criterion": (codes(frame, "criterion"), frame["criterion"].cat.categories),
    }
    parts = []
    for facet, (level, names) in levels.items():
        if level.max() > level[level >= 0].min(initial=len(names)):
            part = bias(design.ratings, fit.predictions, level)
            part.insert(1, "facet", facet)
            parts.append(part.assign(rater=_named(design.raters, part["rater"]), level=names[part["level"]]))
    columns = ["rater", "facet", "level", "ratings", "points", "bias", "se", "z", "p", "flagged"]
    return pd.concat(parts).sort_values("p", ignore_index=True) if parts else pd.DataFrame(columns=columns)


def _separation(fit: Fit) -> pd.DataFrame:
    facets = {"examinees": fit.ability, "raters": fit.mean_severity, "tasks and criteria": fit.difficulty}
    rows = [
        {"facet": name, **separation(estimate, shrunk=estimate is fit.ability)} for name, estimate in facets.items()
    ]
    return pd.DataFrame(rows).query("count > 1")


def _alerts(design: Design, fit: Fit, groups: Indices) -> pd.DataFrame:
    frame, rows = design.source.frame, []
    in_main_group = (groups == 1) & ((groups == 1).sum() > 1)
    for alert in fit.alerts:
        if alert.kind == "severity" and alert.rater is not None and not in_main_group[alert.rater]:
            continue  # it would compare raters whom nothing links
        name = "" if alert.rater is None else design.raters[alert.rater]
        slot = int(design.ratings.slot[alert.since])
        dated = (
            "rated_at" in frame and design.ratings.time is not None and pd.notna(frame["rated_at"].iloc[alert.since])
        )
        since = frame["rated_at"].iloc[alert.since] if dated else None
        if since is not None:
            when = since.strftime("%-d %b %Y, %H:%M" if alert.kind == "drift" else "%-d %b %Y").removesuffix(", 00:00")
        else:
            when = design.slots.labels[slot] if design.ratings.slots > 1 else "the start"
        message = sentences.alert_sentence(alert, sentences.rater_title(name) if name else "The whole panel", when)
        rows.append(
            (name, alert.kind, alert.size, message, alert.direction, alert.points, alert.ratings, slot + 1, since)
        )
    # As objects, or a missing time would become NaT beside those that are known.
    return pd.DataFrame(rows, columns=ALERT_COLUMNS).assign(since=pd.Series([row[-1] for row in rows], dtype=object))
