"""Where the demo's home page sends a newcomer."""

from typing import NamedTuple

from django.urls import reverse

from itembank.accounts.models import User
from itembank.web.navigation import view_for

SHOWN = 4
SEASON = "demo-writing"


class Stop(NamedTuple):
    url: str
    title: str
    text: str


def stops_for(user: User) -> list[Stop]:
    stops = [
        Stop(
            reverse("raters:overview", args=[SEASON]),
            "Find the drifting raters",
            "One rater grows harsher in mid-season, and another more lenient. See since when, and by how much.",
        ),
        Stop(
            reverse("items:new"),
            "Write an item",
            "Virtual examinees sit it and predict its difficulty. On a first start they train for a few minutes.",
        ),
        Stop(
            reverse("calibration:newest") + "#items",
            "Catch a wrong key",
            "The responses also hide a leaked item and a biased one. Correct the key, and see whose scores move.",
        ),
        Stop(
            reverse("scoring:release", args=[SEASON]),
            "Release fair scores",
            "See who passes or fails only because of who rated them, and when.",
        ),
        Stop(reverse("items:queue"), "Review an item", "Each comes with its writing checks and its prediction."),
        Stop(reverse("scoring:desk"), "Score an essay", "Type a score and press Enter. Then read your own feedback."),
    ]
    return [stop for stop in stops if view_for(user, stop.url.partition("#")[0])][:SHOWN]
