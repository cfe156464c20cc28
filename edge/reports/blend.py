"""A blend in the reader's words, and as a table."""

from collections import defaultdict
from collections.abc import Iterator

from edge.reports.assay_table import Layout
from edge.reports.language import _, translatable
from models.assay.blending import Blend, Shortfall, Target
from models.assay.lots import Lot

_LEFT_OUT = {
    "blank": translatable("Left out, with no value for {detail}: {lots}."),
    "unbounded": translatable("Left out, since {detail} has no bound on the side of its limit: {lots}."),
    "doubt": translatable("Left out, with an assay in doubt: {lots} ({detail})."),
    "tonnes": translatable("Left out, with tonnes that are missing or impossible: {lots}."),
    "cost": translatable("Left out, with no cost: {lots}."),
}
_MARGINS = {
    "limits": translatable("The margin is twice the repeatability in the limits file: {names}."),
    "duplicates": translatable("The margin is twice the repeatability of the lab's duplicates: {names}."),
    None: translatable("No margin is kept, since no repeatability is known: {names}."),
}


def headline(blend: Blend) -> str:
    order = blend.order
    if blend.obstacle and order.tonnes:
        return _("No blend makes {tonnes:.12g} t of {grade}.", tonnes=order.tonnes, grade=order.grade)
    if blend.obstacle:
        return _("No blend makes {grade}.", grade=order.grade)
    values = {"tonnes": blend.tonnes, "grade": order.grade}
    if order.least == "cost":
        return _("{tonnes:.12g} t of {grade}, at the least cost.", **values)
    if order.least:
        return _("{tonnes:.12g} t of {grade}, with the least good clay.", **values)
    return _("{tonnes:.12g} t of {grade} is the most that this stock makes.", **values)


def limit_in_words(target: Target) -> str:
    words = translatable("at most {limit:.10g}") if target.end == "max" else translatable("at least {limit:.10g}")
    return _(words, limit=target.limit)


def _named(target: Target) -> str:
    return f"{target.variable} ({limit_in_words(target)})"


def obstacles(blend: Blend) -> Iterator[str]:
    """Why there is no blend."""
    if not (found := blend.obstacle):
        return
    is_short = found.usable_tonnes < (blend.order.tonnes or 0)
    if not found.usable_tonnes:
        yield _("No lot in stock can be used.")
    elif is_short:
        yield _("The lots that can be used hold only {tonnes:.12g} t.", tonnes=found.usable_tonnes)
    elif not found.shortfalls:
        yield _("The limits leave too little room for amounts that can be weighed.")
    if found.most_tonnes:
        yield _("The most that can be made is {tonnes:.12g} t.", tonnes=found.most_tonnes)
    yield from map(_shortfall, found.shortfalls)
    if len(found.shortfalls) > 1:
        yield _("All these limits would have to give way.") if found.together else _("Easing any one is enough.")


def _shortfall(missed: Shortfall) -> str:
    values = {"limit": _named(missed.target), "best": missed.best, "by": missed.by, "margin": missed.target.margin}
    if not missed.target.margin:
        return _("{limit} is in the way: the nearest blend has {best:.5g}, and misses by {by:.3g}.", **values)
    return _(
        "{limit} is in the way: the nearest blend has {best:.5g}, and with the margin of {margin:.3g} "
        "misses by {by:.3g}.",
        **values,
    )


def cautions(blend: Blend) -> Iterator[str]:
    """What to check before the blend is sold."""
    if names := ", ".join(blend.to_confirm):
        yield _("Test a trial mix first. These do not mix simply by mass, so are only estimates: {names}.", names=names)
    if (grading := blend.grading) and not grading.grade:
        yield _("The model gives this blend no grade.")
    elif grading and grading.grade != blend.order.grade:
        yield _("The model grades this blend as {grade}.", grade=grading.grade)


def remarks(blend: Blend) -> Iterator[str]:
    if blend.binding:
        yield _("The limits that bind: {limits}.", limits="; ".join(map(_named, blend.binding)))
    elif blend.parts:
        yield _("No limit binds.")
    if blend.parts:
        yield _("It takes {tonnes:.12g} t of good clay, which meets the grade unblended.", tonnes=blend.good_tonnes)
    if (cost := blend.cost) is not None:
        yield _("It costs {cost:.2f} in all, or {each:.2f} a tonne.", cost=cost, each=cost / blend.tonnes)
    if grading := blend.grading:
        shares = (_("{grade}: {share:.3f}", grade=name, share=share) for name, share in grading.memberships.items())
        yield _("Its memberships in the model's grades are {shares}.", shares="; ".join(shares))
    for source, words in _MARGINS.items():
        if names := dict.fromkeys(each.variable for each in blend.targets if each.margin_from == source):
            yield _(words, names=", ".join(names))
    lots = defaultdict(list)
    for each in blend.left_out:
        lots[each.why, each.detail].append(each.lot)
    yield from (_(_LEFT_OUT[why], detail=detail, lots=", ".join(own)) for (why, detail), own in lots.items())


def as_table(blend: Blend) -> Layout:
    """A row for each part, and one for the blend. No number is text, so all take a spreadsheet's decimal mark."""
    total, cost, values = blend.tonnes, blend.cost, blend.values
    rows: list[list[object]] = [
        [
            pile.lot.name,
            tonnes,
            round(100 * tonnes / total, 2),
            pile.cost,
            *pile.lot.values.values(),
            _inexact(pile.lot),
        ]
        for pile, tonnes in blend.parts
    ]
    if rows:
        means = [value and float(f"{value:.6g}") for value in values.values()]
        confirm = f"estimates, to confirm by a test: {', '.join(blend.estimates)}" if blend.estimates else None
        rows.append([f"blend of {blend.order.grade}", total, 100, cost and round(cost / total, 2), *means, confirm])
    return ["lot", "tonnes", "share %", "cost per tonne", *values, "remarks"], rows


def _inexact(lot: Lot) -> str | None:
    names = [name for name, own in lot.summaries.items() if own.mean.low != own.mean.high]
    return f"not measured exactly: {', '.join(names)}" if names else None
