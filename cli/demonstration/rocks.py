"""Wets one simulated rock after another, each as a run."""

import threading
from itertools import cycle, pairwise

from specvigil.daemon.commands import BeginRun, EndRun
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.runs import list_runs
from specvigil.daemon.service import Daemon
from specvigil.simulators import rock

PACES = (1.0, 1.3, 0.85)  # how quickly each rock takes up water, in turn
PAUSE = 1.5  # seconds on either side of an exchange, as the XDS's times are whole seconds


def wet_rocks(daemon: Daemon, block: rock.Rock, speed: float, ended: threading.Event) -> None:
    """Begin a run, wait until the rock is saturated, end the run, and go on to the next rock."""
    with JournalReader(daemon.station.data_dir) as reader:
        earlier = len(list_runs(reader))
    heights = {point: rock.HEIGHT_MM * share for point, share in rock.POINTS.items()}
    for number, (pace, next_pace) in enumerate(pairwise(cycle(PACES)), earlier + 1):
        begin = BeginRun(
            specimen=f"rock-{number}",
            instrument="rock",
            notes="A simulated block of conglomerate, wetted from below.",
            dry_mass_g=rock.DRY_MASS_G,
            area_cm2=rock.AREA_CM2,
            heights_mm=heights,
        )
        daemon.command(begin, "demo")
        if ended.wait(1.1 * rock.TOTAL_SECONDS / (pace * speed)):
            return
        daemon.command(EndRun(instrument="rock"), "demo")
        if ended.wait(PAUSE):
            return
        block.exchange(next_pace)
        if ended.wait(PAUSE):
            return
