"""Key events, with the codes of linux/input-event-codes.h."""

LABEL = r"(?P<id>\d+)(/(?P<length_mm>\d+)x(?P<width_mm>\d+)x(?P<height_mm>\d+))?"
PAD = dict(zip("0123456789*\b\n", (82, 79, 80, 81, 75, 76, 77, 71, 72, 73, 55, 14, 96), strict=True))
MAIN = dict(zip("1234567890x/\n", (*range(2, 12), 45, 53, 28), strict=True))


def on_pad(text):
    return [(1, PAD[key], value) for key in text for value in (1, 0)]


def scanned(code):
    return [(1, MAIN[key], value) for key in code + "\n" for value in (1, 0)]
