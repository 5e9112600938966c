from typing import Any

from django import forms

from itembank.counts import counted
from raters.analysis.rating_set import MAX_ITEMS, REASON_LENGTH, Item
from raters.analysis.scores.weights import LARGEST_WEIGHT, Weighting
from raters.models import Rating
from raters.scoring.models import Plan
from raters.scoring.models.plans import ReportedScore
from raters.scoring.rules.readings import WITHDRAWN

REPORTED = {
    ReportedScore.FAIR: "Fair score: the marks, corrected for who gave them and when",
    ReportedScore.RAW: "Raw mean: the marks as they were given",
    ReportedScore.SHRUNKEN: "Shrunken estimate: corrected, and also drawn towards this cohort's mean",
}


class ScoreRulesForm(forms.Form):
    reported_score = forms.ChoiceField(label="Score to report", choices=REPORTED.items(), widget=forms.RadioSelect)
    total = forms.TypedChoiceField(
        label="Criteria and tasks make",
        choices=[(False, "A mean: 4 and 5 make 4.5"), (True, "A total: 27/30 and 1/5 make 28/35")],
        coerce=lambda choice: choice == "True",
        widget=forms.RadioSelect,
    )
    required_tasks = forms.MultipleChoiceField(
        label="Tasks that everybody must have done", required=False, widget=forms.CheckboxSelectMultiple
    )
    least_tasks = forms.IntegerField(
        label="Fewest tasks for a grade",
        min_value=1,
        max_value=MAX_ITEMS,
        required=False,
        help_text="Empty for the number that most examinees did.",
    )

    def __init__(self, data: Any, *, plan: Plan, items: list[Item]) -> None:
        super().__init__(data, initial={**vars(plan), "total": plan.assessment.total})
        tasks = list(dict.fromkeys([*(item.task for item in items if item.task), *plan.required_tasks]))
        self.fields["required_tasks"].choices = [(task, task) for task in tasks]  # type: ignore[attr-defined]
        self._tasks = max(len(tasks), 1)
        self.several_tasks = len(tasks) > 1 or bool(plan.required_tasks or plan.least_tasks)
        keys = dict.fromkeys(key for item in items for key in (Item(item.task, ""), item) if any(key))
        self._weights = {"weight:" + "/".join(key): key for key in keys} if len(items) > 1 else {}
        weighting = Weighting.of(vars(plan.assessment))
        for name, key in self._weights.items():
            label = str(key) if key.criterion else f"{key} (the whole task)"
            self.fields[name] = forms.FloatField(
                label=label, min_value=0, max_value=LARGEST_WEIGHT, initial=f"{weighting.weight(key):g}"
            )

    def weight_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._weights]

    def rules(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        weights = {key: given.pop(name) for name, key in self._weights.items()}
        return given | {"weights": weights}

    def clean_least_tasks(self) -> int | None:
        least: int | None = self.cleaned_data["least_tasks"]
        if least and least > self._tasks:
            raise forms.ValidationError(f"With only {counted(self._tasks, 'task')}, nobody would get a grade.")
        return least

    def clean(self) -> None:
        weights = [self.cleaned_data.get(name) for name, key in self._weights.items() if key.criterion]
        tasks = [self.cleaned_data.get(name) for name, key in self._weights.items() if not key.criterion]
        if any(set(each) == {0} for each in (weights, tasks)):
            raise forms.ValidationError("Give some task and criterion a weight above 0, or nobody has a score.")


class CorrectionForm(forms.Form):
    score = forms.TypedChoiceField(
        widget=forms.RadioSelect, coerce=lambda mark: None if mark == WITHDRAWN else float(mark)
    )
    reason = forms.CharField(max_length=REASON_LENGTH, help_text="It stays on record with your name.")

    def __init__(self, data: Any, *, rating: Rating) -> None:
        super().__init__(data)
        scale = rating.assessment.scale_finder()(Item(rating.task, rating.criterion))
        self.scores: list[float | None] = [*scale.scores.tolist(), None]
        choices = [(WITHDRAWN, "Withdraw it") if score is None else (f"{score:g}",) * 2 for score in self.scores]
        self.fields["score"].choices = choices  # type: ignore[attr-defined]
