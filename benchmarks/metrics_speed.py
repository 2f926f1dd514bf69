"""How long metrics and reduced fields take: python benchmarks/metrics_speed.py"""

import functools
import time
from collections.abc import Callable

import numpy as np
from sensor_msgs.msg import JointState

from bo_tuner import Trace
from bo_tuner.config.loader import load_config
from bo_tuner.measure.messages import field_reader
from bo_tuner.measure.scorer import Scorer

SIGNALS, SECONDS, RATE = 50, 600, 1000
KINDS = ("rms({a} - {b})", "max(abs({a}))", "mean({a} * {b})", "std({a})", "settling_time({a}, wanted, 0.05)")
FIELDS = ("position[joint7]", "max(abs(effort))", "sum(abs(effort * velocity))")


def seconds_of(action: Callable[[], object], count: int) -> float:
    action()
    began = time.perf_counter()
    for _ in range(count):
        action()
    return (time.perf_counter() - began) / count


def metrics(shared_stamps: bool) -> None:
    rng, stamps = np.random.default_rng(0), np.arange(SECONDS * RATE + 1) / RATE
    signals = {"wanted": (np.array([0.0, 200.0, 400.0]), np.array([1.0, 2.0, 1.0]))}
    for index in range(SIGNALS):
        own = stamps.copy() if shared_stamps else stamps + rng.uniform(0, 0.4 / RATE, len(stamps))
        signals[f"s{index}"] = (own, 1 + (own // 200 == 1) + 0.01 * rng.standard_normal(len(own)))
    formulas = {f"m{n}": KINDS[n % len(KINDS)].format(a=f"s{n}", b=f"s{(n + 1) % SIGNALS}") for n in range(SIGNALS)}
    trial = {"duration": SECONDS, "metrics": formulas, "cost": " + ".join(formulas)}
    scorer, trace = Scorer(load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": trial})), Trace(signals)
    taken = seconds_of(lambda: scorer.measure(trace), 3)
    plain = seconds_of(lambda: [np.sqrt(np.mean(values**2)) for _, values in trace.values()], 3)
    kind = "the same stamps" if shared_stamps else "stamps of their own"
    print(f"{SIGNALS} metrics of signals with {kind}: {taken:.2f} s, {taken / plain:.0f} times NumPy's RMS of each")


def fields(joints: int) -> None:
    values = np.linspace(-1, 1, joints).tolist()
    state = JointState(name=[f"joint{n}" for n in range(joints)], position=values, velocity=values, effort=values)
    for field in FIELDS:
        taken = seconds_of(functools.partial(field_reader(field), state), 20_000)
        print(f"{field} of {joints} joints: {taken * 1e6:.0f} us, {taken * RATE:.1%} of a tick at {RATE} Hz")


if __name__ == "__main__":
    metrics(shared_stamps=True)
    metrics(shared_stamps=False)
    fields(12)
    fields(200)
