"""Compiles each model under many SRAM limits, and says by how much a looser limit is ever slower than a tighter one."""

import argparse
import statistics
from pathlib import Path

from against_vela import BOARDS, ROOT, Board, Figures, npuq

TOLERATED = 1.01


def sweep(model: Path, board: Board, count: int) -> list[tuple[int, Figures]]:
    """At limits that grow by equal factors, from the SRAM of size mode to a little above that of speed mode."""
    smallest, fastest = (npuq(model, board, "--optimise", goal) for goal in ("size", "speed"))
    assert isinstance(smallest, Figures) and isinstance(fastest, Figures)
    high = 1.1 * fastest.sram
    low = max(smallest.sram, high / 100)
    limits = [round(low * (high / low) ** (step / (count - 1))) for step in range(count)]
    results = [(limit, npuq(model, board, "--sram-limit", str(limit))) for limit in limits]
    return [(limit, figures) for limit, figures in results if isinstance(figures, Figures)]


def losses(results: list[tuple[int, Figures]]) -> list[tuple[float, int, int]]:
    """For each limit: its cycles over the fewest at any limit up to it, the limit, and that other limit."""
    found = []
    best_limit, best = results[0]
    for limit, figures in results:
        if figures.cycles <= best.cycles:
            best_limit, best = limit, figures
        found.append((figures.cycles / best.cycles, limit, best_limit))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=["u55-128"], help=f"some of {', '.join(BOARDS)}")
    parser.add_argument("--models", type=Path, default=ROOT.parent / "shared/models", help="a folder of case folders")
    parser.add_argument("--count", type=int, default=24, help="of limits for each model")
    args = parser.parse_args()
    for name in args.boards:
        ratios = []
        for model in sorted(args.models.glob("*/model.tflite")):
            found = losses(sweep(model, BOARDS[name], args.count))
            ratios += [ratio for ratio, _, _ in found]
            if (worst := max(found))[0] > TOLERATED:
                print(f"{model.parent.name}: {worst[0]:.3f} at {worst[1]} against {worst[2]}")
        above = sum(ratio > TOLERATED for ratio in ratios)
        print(f"{name}: {above} of {len(ratios)} limits lose more than 1%;", end=" ")
        print(f"the worst loses {max(ratios) - 1:.1%}, and the mean {statistics.mean(ratios) - 1:.2%}")


if __name__ == "__main__":
    main()
