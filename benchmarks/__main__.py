"""Run the benchmarks, or those named: `python -m benchmarks [AREA ...]`."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

AREAS = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    chosen = parser.parse_args().areas or AREAS
    if unknown := set(chosen) - set(AREAS):
        parser.error(f"there is no benchmark {min(unknown)!r}; choose from {', '.join(AREAS)}")
    for area in chosen:
        for table in import_module(f"benchmarks.{area}").run():
            print(table.text(), end="\n\n", flush=True)
