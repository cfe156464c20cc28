"""tapstone plant person"""

import sys
from typing import Annotated, Literal

import typer

from edge.cli.console import print_table
from edge.cli.plant import STORE, StoreFolder

app = typer.Typer(help="Say who may sign in to the page, and what they may do.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    role: Annotated[
        Literal["crew", "foreman", "lab", "engineer"] | None,
        typer.Option(help="What they may do. Without it, a new person is a foreman, and others keep their role."),
    ] = None,
    store: StoreFolder = STORE,
) -> None:
    """Add a person, or change their password. The password is asked for, or read from standard input."""
    from edge.plant.people import set_password

    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    role = set_password(store, name, password, role)
    print(f"{name} can now sign in with this password. Their role is {role}.")


@app.command()
def remove(name: str, store: StoreFolder = STORE) -> None:
    """Remove a person, and sign them out. Their decisions and findings stay."""
    from edge.plant.people import remove_person

    remove_person(store, name)
    print(f"{name} can no longer sign in.")


@app.command("list")
def list_people(store: StoreFolder = STORE) -> None:
    """List who may sign in."""
    from edge.plant.people import read_people

    print_table(["name", "role"], [[name, person.role] for name, person in sorted(read_people(store).items())])
