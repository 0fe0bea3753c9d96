"""Noisy problems. `problems.py NAME SEED VALUE...` prints one run's measures, as a `command` subject must."""
import itertools
import math
import random
import sys

Measures = dict[str, float]

# The constants of Hartmann's six-dimensional function (Dixon and Szegő, 1978). Its least value is -3.32237.
DEPTHS = (1.0, 1.2, 3.0, 3.2)
WIDTHS = ((10, 3, 17, 3.5, 1.7, 8), (0.05, 10, 17, 0.1, 8, 14), (3, 3.5, 1.7, 10, 17, 8), (17, 8, 0.05, 10, 0.1, 14))
CENTRES = ((0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
           (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381))
# For each policy of `fleet`: what a replica costs, and how much it serves.
POLICIES = {"lean": (0.8, 0.7), "plain": (1.0, 1.0), "eager": (1.2, 1.4)}
# For each jitter of `retries`: what it costs at best, and the timeout at which it does.
JITTERS = {"none": (0.6, 0.2), "full": (0.0, 2.0), "equal": (0.3, 0.7), "decorrelated": (0.2, 8.0)}


def hartmann(*words: str) -> Measures:
    point = [float(word) for word in words]
    wells = zip(DEPTHS, WIDTHS, CENTRES)
    return {"cost": -sum(depth * math.exp(-sum(w * (x - c) ** 2 for w, x, c in zip(widths, point, centre)))
                         for depth, widths, centre in wells)}


def valley(*words: str) -> Measures:
    """The logarithm of one plus Rosenbrock's function: a narrow, bent valley whose least value is 0."""
    point = [float(word) for word in words]
    return {"cost": math.log1p(sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in itertools.pairwise(point)))}


def fleet(*words: str) -> Measures:
    """A made-up service. Fewer replicas are cheaper and slower, so the best setting lies on the latency limit."""
    replicas, policy, cache, batch = words
    price, speed = POLICIES[policy]
    capacity = int(replicas) * speed * (1 + float(cache)) * (1 - 2 * (float(batch) - 0.35) ** 2)
    return {"cost": price * int(replicas) + 8 * float(cache) ** 2, "latency": 0.2 + 12 / (1 + capacity)}


def ackley(*words: str) -> Measures:
    """Ackley's function, off centre: a funnel that is covered in small pits. Its least value is 0."""
    point = [float(word) - 1.3 for word in words]
    radius = math.sqrt(sum(x * x for x in point) / len(point))
    ripple = sum(math.cos(math.tau * x) for x in point) / len(point)
    return {"cost": 20 + math.e - 20 * math.exp(-0.2 * radius) - math.exp(ripple)}


def basins(*words: str) -> Measures:
    """Styblinski and Tang's function, which has two basins along each axis. Its least value is -39.16617 an axis."""
    return {"cost": sum(x ** 4 - 16 * x * x + 5 * x for x in map(float, words)) / 2}


def ridge(*words: str) -> Measures:
    """Schwefel's problem 1.2, off centre: a bowl whose axes are not the parameters'. Its least value is 0."""
    point = [float(word) - 0.4 * (-1) ** index for index, word in enumerate(words)]
    return {"cost": sum(sum(point[:end + 1]) ** 2 for end in range(len(point)))}


def idle(*words: str) -> Measures:
    """Branin's function of the first two parameters. The others do nothing. Its least value is 0.397887."""
    x, y = 15 * float(words[0]) - 5, 15 * float(words[1])
    bend = y - 5.1 * x * x / (4 * math.pi ** 2) + 5 * x / math.pi - 6
    return {"cost": bend ** 2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10}


def retries(*words: str) -> Measures:
    """A made-up client, whose best timeout depends on its jitter. Its least value is 1."""
    timeout, backoff, attempts, jitter = words
    price, best_timeout = JITTERS[jitter]
    too_patient = math.log10(float(timeout) / best_timeout)
    too_slow = math.log10(float(backoff) * int(attempts) / 0.2)
    return {"cost": 1 + price + math.hypot(1, 2 * too_patient) - 1 + 0.5 * too_slow ** 2 + 0.05 * (int(attempts) - 4) ** 2}


def islands(*words: str) -> Measures:
    """The problem of Gramacy and others (2016): two limits, one of them wavy. Within them the least cost is 0.5998."""
    x, y = map(float, words)
    wave = 2.5 - x - 2 * y - 0.5 * math.sin(math.tau * (x * x - 2 * y))
    return {"cost": x + y, "wave": wave, "radius": x * x + y * y}


FUNCTIONS = {it.__name__: it for it in (hartmann, valley, fleet, ackley, basins, ridge, idle, retries, islands)}
NOISE = {"hartmann": {"cost": 0.1}, "valley": {"cost": 0.1}, "fleet": {"cost": 0.3, "latency": 0.05},
         "ackley": {"cost": 0.3}, "basins": {"cost": 3.0}, "ridge": {"cost": 0.2}, "idle": {"cost": 1.0},
         "islands": {"cost": 0.05, "wave": 0.05, "radius": 0.05}}
# The noise of `retries` is a lognormal factor with a mean of 1.
SKEW = 0.3


def truth(name: str, words: list[str]) -> Measures:
    return FUNCTIONS[name](*words)


def observe(name: str, words: list[str], seed: int) -> Measures:
    """The noise depends on the setting too, so that runs on one seed do not cancel it."""
    chance = random.Random(f"{seed} {words}")
    if name == "retries":
        return {"cost": truth(name, words)["cost"] * chance.lognormvariate(-SKEW ** 2 / 2, SKEW)}
    return {measure: chance.gauss(value, NOISE[name][measure]) for measure, value in truth(name, words).items()}


if __name__ == "__main__":
    print(str(observe(sys.argv[1], sys.argv[3:], int(sys.argv[2]))).replace("'", '"'))
