"""How long the item pages and calls take on a simulated bank of 100,000 items.

    python -m benchmarks.item_search [--items N] [--data FOLDER]

The bank is made in a throw-away database; with --data it is kept there for the next run. Each figure is the median
of five requests through Django's test client, so it covers the queries and the page but not the network.
"""

import os
import random
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import accumulate

import click
from wordfreq import top_n_list

from itembank.local.database import database

AUTHORS = 20
REPEATS = 5
STATUSES = ["operational"] * 6 + ["pretest", "approved", "submitted", "draft"]
PAGES = [
    ("First page", "/items/"),
    ("Last page", "/items/?page=1000000"),
    ("Hardest first", "/items/?order=hardest"),
    ("Rare word", "/items/?q=harbour"),
    ("Word in most items", "/items/?q=the"),
    ("Three words", "/items/?q=the+people+water"),
    ("Japanese word", "/items/?q=日本語"),
    ("One Japanese letter", "/items/?q=の"),
    ("Status, subject and difficulty", "/items/?status=operational&subject=Subject+1&difficulty_from=1"),
    ("Author and flag", "/items/?author=author-1&flag=any"),
    ("Coverage", "/items/coverage/"),
    ("Passages", "/items/passages/"),
    ("Review queue", "/items/review/"),
    ("Home panel", "/items/home/"),
    ("One item", "/items/11/"),
    ("Editor", "/items/new/"),
    ("Admin list", "/admin/items/item/"),
    ("Admin search", "/admin/items/item/?q=water"),
    ("API, 100 items", "/api/v1/items/?limit=100"),
    ("API search", "/api/v1/items/?limit=100&q=water"),
]


def simulated_items(count, rng):
    """Words drawn by Zipf's law. A fifth of the items are Japanese, and a tenth share passages in fives."""
    from itembank.items.formats.item import ItemData, PassageData
    from itembank.items.types import SingleChoice

    words = {language: [w for w in top_n_list(language, 20_000) if w.isalpha()] for language in ("en", "ja")}
    weights = {
        language: list(accumulate(1 / rank for rank in range(1, len(words[language]) + 1))) for language in words
    }

    def text(language, length):
        chosen = rng.choices(words[language], cum_weights=weights[language], k=length)
        return (" " if language == "en" else "").join(chosen)

    for number in range(count):
        language = "ja" if number // 50 % 5 == 0 else "en"
        item = ItemData(
            id=f"ITEM-{number:06}",
            type=SingleChoice(),
            stem=text(language, 25),
            options=tuple(f"{text(language, 4)} {option}" for option in range(4)),
            key=(rng.randrange(4),),
            subject=(f"Subject {rng.randrange(8)}", f"Topic {rng.randrange(12)}"),
        )
        if number % 50 == 0:
            passage = PassageData(f"P-{number}", text(language, 300))
        yield replace(item, passage=passage) if number % 50 < 5 else item


def fill(count):
    from django.db import connection

    from itembank.accounts.models import User
    from itembank.items.models import Item, Parameters
    from itembank.items.services.batches import store_items
    from itembank.items.services.parameters import store_parameters

    rng = random.Random(1)
    items = list(simulated_items(count, rng))
    authors = [User.objects.create_user(f"author-{n}", roles=["psychometrician"]) for n in range(AUTHORS)]
    size, start = -(-count // (AUTHORS * len(STATUSES))), time.perf_counter()
    for batch, first in enumerate(range(0, count, size)):
        author, status = authors[batch // len(STATUSES)], STATUSES[batch % len(STATUSES)]
        store_items(items=items[first : first + size], user=author, status=status)
    print(f"Stored {count:,} items in {time.perf_counter() - start:.0f} s.")
    User.objects.update(roles=["author"])
    for role in ("reviewer", "psychometrician"):
        User.objects.create_user(role, roles=[role])
    store_parameters(
        rows=[
            Parameters(
                version_id=pk, stage="pretest", a=1, b=rng.gauss(0, 1.2), flags=["misfit"] * (rng.random() < 0.05)
            )
            for pk in Item.objects.exclude(status="draft").values_list("current", flat=True)
        ]
    )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum does within a minute


def measure(client, url):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        if client.get(url).status_code != 200:
            return "–"
    count, seconds = len(queries), []
    for _ in range(REPEATS):
        start = time.perf_counter()
        client.get(url)
        seconds.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(seconds):.0f} ({count})"


def report():
    from django.test import Client

    from itembank.accounts.models import User
    from itembank.accounts.services import issue_token

    token, clients = issue_token(name="benchmark"), []
    for name in ("psychometrician", "reviewer", "author-0"):
        clients.append(Client(headers={"Host": "localhost", "Authorization": f"Token {token}"}))
        clients[-1].force_login(User.objects.get(username=name), "django.contrib.auth.backends.ModelBackend")
    print("Milliseconds (queries)\n\n| Request | Psychometrician | Reviewer | Author |\n|---|---|---|---|")
    for label, url in PAGES:
        callers = clients[:1] if url.startswith("/api/") else clients
        print(f"| {label} | {' | '.join(measure(client, url) for client in callers)} |", flush=True)


@click.command(help=__doc__)
@click.option("--items", default=100_000)
@click.option("--data", type=click.Path(file_okay=False))
def main(items, data):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ITEMBANK_DATA"] = data or scratch
        os.environ.pop("DATABASE_URL", None)
        with database():
            from itembank.items.models import Item

            if not Item.objects.exists():
                fill(items)
            report()


if __name__ == "__main__":
    main()
