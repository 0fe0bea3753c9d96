"""Prints, as JSON, the regret of `mendbench tune` or of one of Optuna's samplers on each problem and seed."""
import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import optuna
import problems


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    is_whole: bool = False
    is_log: bool = False
    # For `tune`. Without one, the range is continuous.
    step: float | None = None


@dataclass(frozen=True)
class Problem:
    name: str
    space: dict[str, Range | list[str]]
    least: float
    limits: dict[str, float] = field(default_factory=dict)
    # The cost of one unit beyond a limit: over twice what it would save.
    penalty: float = 0.0

    def score(self, measures: problems.Measures) -> float:
        excess = sum(max(0.0, measures[name] - limit) for name, limit in self.limits.items())
        return measures["cost"] + self.penalty * excess

    def regret(self, pick: list[str] | None) -> float | None:
        return None if pick is None else self.score(problems.truth(self.name, pick)) - self.least


def cube(dimensions: int, side: Range) -> dict[str, Range | list[str]]:
    return {f"x{index}": side for index in range(dimensions)}


HUNDREDTHS = Range(0, 1, step=0.01)
PROBLEMS = [
    Problem("hartmann", cube(6, HUNDREDTHS), -3.32237),
    Problem("valley", cube(4, Range(-2, 2, step=0.04)), 0.0),
    # The best is 7 eager replicas, with a cache of 3/7 and a batch of 0.35.
    Problem("fleet", {"replicas": Range(1, 30, is_whole=True), "policy": list(problems.POLICIES),
                      "cache": HUNDREDTHS, "batch": HUNDREDTHS}, 8.4 + 8 * (3 / 7) ** 2, {"latency": 1.0}, 30.0),
    Problem("ackley", cube(5, Range(-5, 5)), 0.0),
    Problem("basins", cube(4, Range(-5, 5)), -4 * 39.16617),
    Problem("ridge", cube(8, Range(-2, 2)), 0.0),
    Problem("idle", cube(10, Range(0, 1)), 0.397887),
    Problem("retries", {"timeout": Range(0.01, 100, is_log=True), "backoff": Range(0.001, 10, is_log=True),
                        "attempts": Range(1, 10, is_whole=True), "jitter": list(problems.JITTERS)}, 1.0),
    Problem("islands", cube(2, Range(0, 1)), 0.5998, {"wave": 1.0, "radius": 1.5}, 3.0),
]


def optuna_pick(problem: Problem, sampler: optuna.samplers.BaseSampler, budget: int, seed: int) -> list[str]:
    """One run for each trial. The pick is the trial that looked best."""
    def suggest(trial: optuna.Trial, name: str, values: Range | list[str]) -> object:
        if isinstance(values, list):
            return trial.suggest_categorical(name, values)
        if values.is_whole:
            return trial.suggest_int(name, int(values.low), int(values.high))
        return trial.suggest_float(name, values.low, values.high, log=values.is_log)

    def objective(trial: optuna.Trial) -> float:
        words = [str(suggest(trial, name, values)) for name, values in problem.space.items()]
        return problem.score(problems.observe(problem.name, words, seed * budget + trial.number))

    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=budget)
    return [str(study.best_params[name]) for name in problem.space]


def axis(values: Range | list[str]) -> object:
    if isinstance(values, list):
        return values
    if values.is_whole:
        return {"from": int(values.low), "to": int(values.high)}
    ends = {"from": float(values.low), "to": float(values.high)}
    if values.step is not None:
        return ends | {"step": values.step}
    return ends | {"log": values.is_log}


def tune_pick(problem: Problem, binary: Path, budget: int, seed: int) -> list[str] | None:
    """Default settings, but for the budget."""
    words = [sys.executable, "-S", "problems.py", problem.name, "${seed}", *(f"${{{name}}}" for name in problem.space)]
    study = {"subject": {"command": {"run": words}}, "minimize": "cost", "budget": budget, "seed": seed,
             "candidates": {name: axis(values) for name, values in problem.space.items()},
             "require": [f"mean({name}) <= {limit}" for name, limit in problem.limits.items()]}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(problems.__file__, folder)
        Path(folder, "study.yaml").write_text(json.dumps(study))
        command = [str(binary), "tune", "study.yaml", "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    if result["search"]["runs"] > budget:
        sys.exit(f"tune took {result['search']['runs']} runs, for a budget of {budget}")
    return [str(result["best"]["candidate"][name]) for name in problem.space] if result["best"] else None


def pick(method: str, problem: Problem, binary: Path, budget: int, seed: int) -> list[str] | None:
    if method == "tune":
        return tune_pick(problem, binary, budget, seed)
    if method == "tpe":
        return optuna_pick(problem, optuna.samplers.TPESampler(seed=seed), budget, seed)
    return optuna_pick(problem, optuna.samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False), budget, seed)


def main() -> None:
    names = [problem.name for problem in PROBLEMS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["tune", "tpe", "cma-es"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/mendbench"))
    parser.add_argument("--budget", type=int, default=300, help="runs for each search")
    parser.add_argument("--seeds", type=int, default=5, help="searches for each problem")
    parser.add_argument("--problems", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    regrets = {}
    for problem in PROBLEMS:
        if problem.name in options.problems:
            seeds = range(1, options.seeds + 1)
            picks = [pick(options.method, problem, options.binary.resolve(), options.budget, seed) for seed in seeds]
            regrets[problem.name] = [problem.regret(it) for it in picks]
    print(json.dumps(regrets))


if __name__ == "__main__":
    main()
