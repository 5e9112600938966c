"""Training time of `auto` beside `finetuned`, the wait for one item, and a batch of 10,000."""

import resource
import time
from contextlib import contextmanager
from dataclasses import replace

import click
import numpy as np

from benchmarks.prediction_accuracy import SETS, public_bank
from calibration.irt import ItemParameters
from calibration.irt.simulation import simulate_responses
from calibration.virtual.bank import TrainingBank
from calibration.virtual.methods.registry import resolved
from calibration.virtual.predictor import train
from calibration.virtual.settings import PredictorSettings


@contextmanager
def timed(label):
    wall, processor = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{label}: {time.perf_counter() - wall:.2f} s ({time.process_time() - processor:.2f} s of CPU), "
        f"peak memory so far {peak:.2f} GB",
        flush=True,
    )


def recombined(texts, count):
    """New items of the bank's lengths, none of them read before: each stem is spliced from two."""
    random = np.random.default_rng(count)
    items = []
    for number in range(count):
        first, second = random.choice(texts, 2)
        stem = f"{number}. {first.stem[: len(first.stem) // 2]}{second.stem[len(second.stem) // 2 :]}"
        items.append(replace(second, id=str(number), stem=stem))
    return items


def enlarged(texts, count, people=300):
    """A bank of `count` new items, with simulated responses that owe nothing to their texts."""
    random, items = np.random.default_rng(count), recombined(texts, count)
    ids = [item.id for item in items]
    parameters = ItemParameters.from_difficulties(ids, random.lognormal(0, 0.3, count), random.normal(size=count))
    return TrainingBank.from_responses(items, simulate_responses(random, parameters, random.normal(size=people)))


@click.command()
@click.option("--set", "name", type=click.Choice(SETS), default="science_tf")
@click.option("--method", "methods", multiple=True, default=["auto", "finetuned"])
@click.option("--batch", "batches", multiple=True, type=int, default=[1, 1000, 10_000], help="Predicted by auto.")
@click.option("--enlarge", default=0, help="Train on so many items like the set's, with simulated responses.")
@click.option("--encoder", default="")
@click.option("--solver", default="")
def main(name, methods, batches, enlarge, **models):
    bank = enlarged(public_bank(name).items, enlarge) if enlarge else public_bank(name)
    for method in methods:
        with timed(f"{name}: train {method}, with its held-out accuracy and loading its models"):
            predictor, _ = train(bank, resolved(PredictorSettings(method=method, **models), bank.items))
        print(f"  {predictor.accuracy}", flush=True)
        for count in batches if method == "auto" else ():
            items = recombined(bank.items, count)
            with timed(f"  predict {count:,}"):
                predictor.predict(items)


if __name__ == "__main__":
    main()
