"""The shipped units, under a real systemd in namespaces of its own."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support import toy
from tests.support.processes import eventually, write_config

ROOT = Path(__file__).parents[2]
LAUNCHER = "/opt/tapstone/current/bin/tapstone"
UNITS = sorted((ROOT / "systemd").glob("*.service"))


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.stem)
def test_the_unit_is_hardened(unit):
    report = subprocess.run(["systemd-analyze", "security", "--offline=true", unit], capture_output=True, text=True)
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", report.stdout)[1]) <= 3.0


# Like a real pin, a file keeps its level when the process dies.
PINS_AS_FILES = """
from pathlib import Path
BCM, OUT, LOW = 11, 0, 0
def setmode(mode): pass
def setup(pins, direction, initial): [output(pin, initial) for pin in pins]
def output(pin, high): Path(f"/var/lib/tapstone/pin-{pin}").write_text("high" if high else "low")
"""


# Each service reports the trainer's secrets that it can read, by their own path or through any process.
LOOK_FOR_SECRETS = """#!/bin/sh
folder=etc/tapstone/private/trainer
echo "reads:" $(grep -hs ^trainers- /$folder/* /proc/*/root/$folder/* /run/credentials/*/* | sort -u) >&2
touch /$folder/$1 /var/lib/tapstone-collector/$1 2>/dev/null
exec sleep infinity
"""


def lay_out(folder):
    units, files = folder / "units", folder / "files"
    (units / "tapstone.service.d").mkdir(parents=True)
    (folder / "stage").mkdir()
    for unit in [*UNITS, *Path("/lib/systemd/system").glob("systemd-journald.s*")]:
        shutil.copy(unit, units)
    for target in ("sysinit", "basic", "shutdown"):
        (units / f"{target}.target").write_text("[Unit]\nDefaultDependencies=no\n")
    (units / "test.target").write_text("[Unit]\nWants=systemd-journald.service systemd-journald.socket\n")
    (units / "tapstone.service.d/quick.conf").write_text("[Service]\nWatchdogSec=5\nRestartSec=0\nLimitCORE=0\n")

    # This interpreter and its libraries may live under a home folder, which the unit hides.
    mounts = {ROOT: "/opt/checkout", sysconfig.get_path("purelib"): "/opt/libraries", sys.base_prefix: "/opt/python"}
    (folder / "mounts").write_text("".join(f"{source} {target}\n" for source, target in mounts.items()))
    launcher = files / LAUNCHER.lstrip("/")
    launcher.parent.mkdir(parents=True)
    launcher.write_text(
        "#!/bin/sh\nexport PYTHONPATH=/opt/checkout:/opt/pins:/opt/libraries LD_LIBRARY_PATH=/opt/python/lib\n"
        f'exec /opt/python/bin/python3.{sys.version_info.minor} -S -m edge.cli "$@"\n'
    )
    launcher.chmod(0o755)

    (files / "opt/pins/RPi").mkdir(parents=True)
    (files / "opt/pins/RPi/__init__.py").touch()
    (files / "opt/pins/RPi/GPIO.py").write_text(PINS_AS_FILES)
    (files / "opt/pins/high").write_text("high")

    (files / "opt/look").write_text(LOOK_FOR_SECRETS)
    (files / "opt/look").chmod(0o755)

    settings = files / "etc/tapstone"
    (settings / "private/trainer").mkdir(parents=True)
    (settings / "private").chmod(0o700)
    (settings / "private/trainer/trainer.key").write_text("trainers-key\n")
    (settings / "private/trainer/broker-password").write_text("trainers-password\n")
    hardware = {"backend": "mcp3208", "gpio_library": "RPi.GPIO"}
    write_config(settings / "lamps", 1883, hardware=hardware, lamps={"pass": 23}, state_dir="/var/lib/tapstone")
    toy.write_set(settings / "hits", ["sound"])
    shutil.copy(ROOT / "systemd/plant.env", settings)
    (settings / "secrets").mkdir(mode=0o700)
    (settings / "secrets/password").write_text("only root can read this")
    broker = {"host": "127.0.0.1", "username": "gate-1", "password_file": "secrets/password"}
    write_config(settings, 0, "hits/manifest.csv", broker=broker, state_dir="/var/lib/tapstone")


@pytest.fixture
def machine(tmp_path):
    """Runs a command inside the booted system."""
    hierarchy = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True, text=True).stdout
    if os.geteuid() or not hierarchy or subprocess.run(["unshare", "--mount", "--net", "true"]).returncode:
        pytest.skip("booting systemd needs root, namespaces and cgroup 2")
    lay_out(tmp_path)
    group = Path(hierarchy.split()[0], f"tapstone-test-{os.getpid()}")
    group.mkdir()
    namespaces = "--pid --fork --kill-child --mount --net --uts --ipc --cgroup"
    script = f'echo $$ > {group}/cgroup.procs; exec unshare {namespaces} sh "$0"'
    boot = subprocess.Popen(
        ["sh", "-c", script, ROOT / "tests/support/boot.sh"], cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    try:
        init = eventually(
            lambda: subprocess.run(
                ["pgrep", "-P", str(boot.pid), "-x", "systemd"], capture_output=True, text=True
            ).stdout.strip()
        )

        def run(command):
            inside = ["nsenter", "-t", init, "-m", "-p", "-n", "-u", "-i", *command.split()]
            return subprocess.run(inside, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout.strip()

        eventually(lambda: run("systemctl is-system-running") in ("running", "degraded"))
        yield run
    finally:
        boot.kill()
        boot.wait()
        eventually(
            lambda: (
                subprocess.run(["find", group, "-depth", "-type", "d", "-delete"], capture_output=True).returncode == 0
            )
        )


def test_start_watchdog_restart_and_clean_stop(machine):
    def state(name):
        return machine(f"systemctl show tapstone --value --property={name}")

    machine("systemctl start tapstone")
    assert state("ActiveState") == "active", machine("journalctl -u tapstone")
    eventually(lambda: "'b000': ungraded" in machine("journalctl -u tapstone"))
    fed = state("WatchdogTimestampMonotonic")
    eventually(lambda: state("WatchdogTimestampMonotonic") != fed)

    machine("systemctl kill --signal=STOP tapstone")
    eventually(lambda: state("NRestarts") != "0" and state("ActiveState") == "active")
    assert "Watchdog timeout" in machine("journalctl")

    machine("systemctl stop tapstone")
    assert (state("Result"), state("ExecMainStatus")) == ("success", "0")

    machine("systemctl start tapstone-collector")
    assert machine("systemctl is-active tapstone-collector") == "active", machine("journalctl -u tapstone-collector")

    machine("systemctl start tapstone-page")
    eventually(lambda: "The page is at http://127.0.0.1:8080" in machine("journalctl -u tapstone-page"))
    page = machine("systemctl show tapstone-page --value --property=MainPID")
    assert machine(f"nsenter -t {page} -m findmnt -no OPTIONS -T /var/lib/tapstone-collector").startswith("rw")

    # As the manual says, but still on loopback.
    machine("cp /etc/tapstone/secrets/password /etc/tapstone/secrets/page-password")
    machine("sed -i s/^#TAPSTONE/TAPSTONE/;s/0.0.0.0/127.0.0.1/;s/8080/8081/ /etc/tapstone/plant.env")
    machine("systemctl restart tapstone-page")
    eventually(lambda: "The page is at http://127.0.0.1:8081" in machine("journalctl -u tapstone-page"))


def test_pass_is_lowered_when_the_station_is_killed(machine):
    machine("sed -i s/^RestartSec=0/Restart=no/ /units/tapstone.service.d/quick.conf")
    machine("systemctl daemon-reload")
    machine("systemctl start tapstone")
    assert machine("systemctl is-active tapstone") == "active", machine("journalctl -u tapstone")
    # With no converter here, the station runs a replay, and its lamps are configured once it has started.
    machine("cp /etc/tapstone/lamps/station.yaml /etc/tapstone/station.yaml")
    machine("install -o tapstone /opt/pins/high /var/lib/tapstone/pin-23")
    assert "Another station is running" in machine(f"{LAUNCHER} lamps-off /etc/tapstone/station.yaml")
    assert machine("cat /var/lib/tapstone/pin-23") == "high"
    machine("systemctl kill --kill-who=main --signal=KILL tapstone")
    eventually(lambda: machine("systemctl is-active tapstone") == "failed")
    assert machine("cat /var/lib/tapstone/pin-23") == "low", machine("journalctl -u tapstone")


def test_only_the_trainer_can_read_its_key_and_password(machine):
    machine("groupadd --force --system tapstone-trainer")
    machine("chown -R tapstone: /etc/tapstone/private/trainer")
    # Each unit keeps its sandbox, and runs the search in place of its program.
    for unit in UNITS:
        machine(f"sed -i s/=notify/=exec/;/^ExecSt/d;/^[[:blank:]]/d;/^Watchdog/d /units/{unit.name}")
        machine(f"sed -i /^Type=/aExecStart=/opt/look\\x20%N /units/{unit.name}")
    machine("systemctl daemon-reload")

    def read_by(service):
        machine(f"systemctl restart {service}")
        process = machine(f"systemctl show {service} --value --property=MainPID")
        return eventually(lambda: re.search(rf"\[{process}\]: reads:(.*)", machine("journalctl")))[1].split()

    assert read_by("tapstone-trainer") == ["trainers-key", "trainers-password"]
    for service in ("tapstone-page", "tapstone-collector", "tapstone"):
        assert read_by(service) == [], service
    assert machine("systemctl is-active tapstone-trainer") == "active"
    written = machine("find /etc/tapstone/private /var/lib/tapstone-collector -type f -name tapstone-trainer")
    assert len(written.split()) == 2


def test_the_installer_changes_one_setting_and_keeps_the_rest_as_typed():
    with_setting = runpy.run_path(ROOT / "systemd/join_station.py")["with_setting"]
    typed = "# mine\nstation: 007\nbroker:\n  host: a\n  tls:\n    ca_file: b\n# lamps\ntrusted_keys:\n- old.pub\n"
    for text in (typed, "{station: 007, broker: {host: a}}"):
        for name in ("broker", "trusted_keys", "model"):
            changed = with_setting(text, name, {"new": ["é: #"]})
            assert yaml.safe_load(changed) == yaml.safe_load(text) | {name: {"new": ["é: #"]}}
            assert "station: 007" in changed and changed.count("# ") == text.count("# ")
    assert with_setting("# model: x\nstation: a\n", "model", "b.json") == "model: b.json\nstation: a\n"


def test_the_installer_refuses_a_32_bit_system_on_any_kernel(tmp_path):
    (tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    (tmp_path / "getconf").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    # With no such role, it installs nothing even if the check is broken.
    done = subprocess.run([ROOT / "systemd/install", "no-role"], env=path, capture_output=True, text=True)
    assert done.returncode == 1 and "Raspberry Pi OS (64-bit)" in done.stderr
