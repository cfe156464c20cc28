"""Installs a station on an emulated arm64 machine, upgrades it, and cuts its power.

See docs/developer/test-on-arm64.md.
"""

import argparse
import itertools
import random
import shutil
import subprocess
import tarfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from edge.releases import fleet, keys
from edge.releases.release import contents_for, sign
from models.documents import encode_document
from models.impact.grader import Grader
from tests.arm64.machine import Machine, PowerCut
from tests.support import toy
from tests.support.processes import write_config
from tests.support.site import Site

HERE = Path(__file__).parent
# QEMU's chip has pins 0 to 7, and a station refuses to put `pass` on any of those.
LAMPS = ["ready", "reject", "review", "ungraded", "fault"]
VERDICTS = {"sound": "pass", "crack": "reject"}
FIXTURE_RELEASE = 2


class Trial:
    def __init__(self, cache, site):
        self.cache, self.folder = cache, site.folder
        self.broker = site.broker()
        self.client = site.client(self.broker, [(f"tapstone/+/{leaf}", 1) for leaf in ("status", "update", "result")])
        self.specimens = (f"{number:04}" for number in itertools.count(1))
        self.labels = {}
        """What each scanned specimen truly is."""
        self.models = {}
        """The model of each release."""
        self.offer = None

    def build(self, stage):
        print(f"Stage: {stage}")
        subprocess.run([HERE / "build", stage, self.cache], check=True)

    def prepare(self):
        """Write the station's settings and the sounds for the card. The model is one that 3f31246 trained."""
        settings, sounds = self.folder / "guest/etc/tapstone", self.folder / "guest/opt/sounds"
        write_config(
            settings,
            None,
            broker={"host": "10.0.2.2", "port": self.broker.port},
            state_dir="/var/lib/tapstone",
            model="auto.json",
            trusted_keys=["plant.pub", "next.pub"],
            hammer_channel=0,
            hits_per_test=1,
            hardware={"backend": "alsa", "device": "hw:Loopback,1", "channels": 2, "sample_rate_hz": toy.RATE_HZ},
            ids={"scanner": {"kind": "keyboard", "device": "/dev/input/scanner"}},
            lamps={name: pin for pin, name in enumerate(LAMPS)},
        )
        with tarfile.open(HERE.parent / "fixtures/3f31246.tar.xz") as archive:
            for name in ("auto.json", "plant.pub", "2.release"):
                (settings / name).write_bytes(archive.extractfile(name).read())
        self.first = Grader.load(settings / "auto.json")
        self.models[FIXTURE_RELEASE] = self.first.name
        private, public = keys.generate(self.folder / "next")
        self.key = keys.load_private(private)
        shutil.copy(public, settings)
        sounds.mkdir(parents=True)
        recordings = {label: toy.hit(label, 1, seconds=0.12).samples[:2].T for label in VERDICTS}
        recordings["noise"] = np.random.default_rng(0).normal(0, 2e-4, recordings["sound"].shape)
        for name, samples in recordings.items():
            (sounds / name).write_bytes((samples * 2**31).astype("<i4").tobytes())

    def boot(self):
        return closing(Machine(self.cache / "kernel", self.folder))

    def await_station(self, machine):
        """See the station start at its first try, with no fault."""
        machine.ask("write_canary")
        seen = len(self.client.on("status"))
        status = machine.wait(lambda: [each for each in self.client.on("status")[seen:] if each["online"]])[0]
        assert not status["faults"], status
        assert machine.shell("systemctl show tapstone -p NRestarts") == "NRestarts=0\n"
        return status

    def take_block(self, machine, label):
        """Scan and strike a block, and see its verdict on the broker and on the lamps."""

        def lit():
            return [LAMPS[pin] for pin in machine.ask("high_pins")]

        self.labels[specimen := next(self.specimens)] = label
        machine.ask("scan", specimen)
        machine.wait(lambda: lit() == ["ready"])
        machine.ask("strike", label)
        result = machine.wait(lambda: [each for each in self.client.on("result") if each["specimen"] == specimen])[0]
        assert (result["verdict"], result["source"]) == (VERDICTS[label], "live"), result
        machine.wait(lambda: lit() == ([] if label == "sound" else ["reject"]))

    def offer_release(self):
        """Offer the first model under a new name."""
        number = max(self.models) + 1
        training = replace(self.first.model.training, notes=[f"Release {number}"])
        grader = Grader(encode_document(replace(self.first.model, training=training)))
        self.models[number] = grader.name
        text = sign(contents_for(grader, number), self.key)
        with Session(parse_broker_url(self.broker.url)) as session:
            self.offer = fleet.offer_release(session, "_all", text, number, grader.name, b"")

    def withdraw_release(self):
        """Or the station would fetch it again, and hide that it had lost it."""
        with Session(parse_broker_url(self.broker.url)) as session:
            fleet.withdraw(session, "_all", self.offer)

    def announced_release(self):
        return max(each["number"] for each in self.client.on("update") if each["outcome"] == "installed")

    def work_through_update(self, machine):
        """Take blocks until a new release is installed, and then one more."""
        self.offer_release()
        labels = itertools.cycle(VERDICTS)
        while self.announced_release() != self.offer.number:
            assert self.client.on("update")[-1]["outcome"] == "installed", self.client.on("update")[-1]
            self.take_block(machine, next(labels))
        self.take_block(machine, next(labels))

    def audit(self, machine):
        """Start the station, and hold its card against all that it has ever announced. Return its release."""
        status = self.await_station(machine)
        announced, stored = self.client.on("result"), machine.ask("stored")
        results = {result["id"]: result for result in stored["results"]}
        assert stored["integrity"] == "ok", stored["integrity"]
        for result in announced:
            assert (kept := results.get(result["id"])), f"An announced result was lost: {result}"
            assert all(kept[key] == result[key] for key in ("seq", "specimen", "verdict", "model")), (kept, result)
        for seq, result in enumerate(results.values(), start=1):
            assert (result["journal"], result["seq"]) == (announced[0]["journal"], seq), result
            assert result["verdict"] in ("ungraded", VERDICTS[self.labels[result["specimen"]]]), result
            assert {hit["id"] for hit in result["hits"]} <= set(stored["hits"]), result
        machine.wait(lambda: set(results) <= {result["id"] for result in self.client.on("result")})
        number = stored["releases"]["number"]
        assert number >= self.announced_release() and stored["releases"]["revoked"], stored["releases"]
        assert status["model"] == self.models[number], status
        return number

    def use_released_station(self):
        with self.boot() as machine:
            self.await_station(machine)
            machine.shell("tapstone model install /etc/tapstone/2.release")
            for label in VERDICTS:
                self.take_block(machine, label)
        print("The released station took a release and graded both blocks.")

    def use_upgraded_station(self):
        """Return how many writes the card takes during an update."""
        with self.boot() as machine:
            self.audit(machine)
            for label in VERDICTS:
                self.take_block(machine, label)
            machine.shell("sync")  # so that the boot's own writes are not counted
            before = machine.card.writes
            self.work_through_update(machine)
            writes = machine.card.writes - before
        self.withdraw_release()
        print(f"The upgraded station kept everything and graded both blocks. An update took {writes} writes.")
        return writes

    def cut_power(self, after_writes):
        """Audit the station, and then cut its power as it works. Return how many writes the card forgot."""
        with self.boot() as machine:
            print(f"  It started with release {self.audit(machine)}, and had lost nothing.")
            machine.shell("sync")
            machine.card.fatal_write = machine.card.writes + after_writes
            with suppress(PowerCut):
                self.work_through_update(machine)
                for label in itertools.cycle(VERDICTS):
                    self.take_block(machine, label)
        assert machine.card.writes >= machine.card.fatal_write, "The machine stopped before the cut."
        assert machine.forgot_only_the_unflushed_canary(), "The cut was not a true one."
        self.withdraw_release()
        return machine.card.unflushed

    def cut_power_often(self, cuts, seed):
        writes, rng = self.use_upgraded_station(), random.Random(seed)
        for cut in range(1, cuts + 1):
            forgotten = self.cut_power(after_writes := rng.randint(1, writes))
            told = "announced" if self.announced_release() == self.offer.number else "not announced"
            print(f"Cut {cut}: at write {after_writes}, {forgotten} unflushed; release {self.offer.number} {told}.")
        with self.boot() as machine:
            print(f"  It started with release {self.audit(machine)}, and had lost nothing.")
            self.work_through_update(machine)
        results = {result["id"] for result in self.client.on("result")}
        print(f"Passed: {cuts} cuts with seed {seed}, and {len(results)} results announced.")


def main():
    parser = argparse.ArgumentParser(prog="scripts/test-arm64", description=__doc__)
    parser.add_argument("--cuts", type=int, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--cache", type=Path, default=Path("/var/cache/tapstone-arm64"))
    options = parser.parse_args()
    folder = options.cache.absolute() / "run"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    print(f"The seed is {options.seed}. The machine's log is {folder}/console.log.")
    with ExitStack() as stack:
        trial = Trial(folder.parent, Site(folder, stack))
        trial.prepare()
        for stage in ("kernel", "debian", "released", "card"):
            trial.build(stage)
        trial.use_released_station()
        trial.build("upgrade")
        trial.cut_power_often(options.cuts, options.seed)


if __name__ == "__main__":
    main()
