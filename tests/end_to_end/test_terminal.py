import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from edge.cli.terminal import printable

NAME = "B7\x1b]0;title\x07\x1b[31m\x9b2J\r\u202eé"
SHOWN = r"B7\u001b]0;title\u0007\u001b[31m\u009b2J\u000d\u202eé"
EVERY_WAY_OUT = f"""
import logging, typer
from edge.cli import app, console, main

@app.command()
def show():
    name = {NAME!r}
    console.start_logging()
    for _ in console.progress([1], "Reading"):
        console.say(name)
        print(name)
    logging.warning(name)
    typer.echo(name)
    console.print_table(["ID"], [[name]])
    raise OSError(name)

main()
"""


def test_no_way_out_lets_escape_codes_reach_a_terminal_and_the_bar_still_draws():
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    command, shown = [sys.executable, "-c", EVERY_WAY_OUT, "show"], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    text = shown.decode()
    assert text.count(SHOWN) == text.count("B7") == 6
    assert text.count("\\u001b") == 12
    assert "\x1b[?25l" in text  # the bar hides the cursor
    assert "100%" in text


def test_a_file_name_in_an_error_is_spelled_out(tmp_path):
    done = subprocess.run([sys.executable, "-m", "edge.cli", "inspect", tmp_path / NAME], capture_output=True)
    assert b"\x1b" not in done.stderr
    assert b"B7" in done.stderr


@given(st.text())
def test_json_keeps_its_meaning(text):
    assert json.loads(printable(json.dumps(NAME + text, ensure_ascii=False))) == NAME + text
