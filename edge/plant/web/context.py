"""The store, as one request sees it."""

from contextlib import AbstractContextManager, closing

from flask import current_app, g

from edge.plant.store.store import Store


def current_store() -> Store:
    """This request's connection to the store, which can only read."""
    if "store" not in g:
        g.store = Store.for_reading(current_app.config["STORE"])
    return g.store


def close_store(_error: BaseException | None) -> None:
    if store := g.pop("store", None):
        store.close()


def store_for_writing() -> AbstractContextManager[Store]:
    """A connection for one change, to be used in a `with` block."""
    return closing(Store.for_writing(current_app.config["STORE"]))
