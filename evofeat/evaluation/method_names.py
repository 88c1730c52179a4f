"""The names of the audio methods. `--help` imports this module, so it imports no library."""

from evofeat.algorithms.errors import InputError

OPENSMILE_SETS = frozendict(is10="IS10", is11="IS11", is13="IS13", egemaps="eGeMAPS")
FRONT_ENDS = ("evolved", "modulation", "spline", "mel", "is09", "mls", *OPENSMILE_SETS)
SELECTORS = ("spea", "wrapper")

MFCC = "MFCC"
LAST_LAYER = "encoder's last layer"


def parse_method(method: str) -> tuple[str, str | None]:
    """Return the front end and the selector, if any, of a name such as "is09+spea"."""
    front_end, separator, selector = method.partition("+")
    if front_end not in FRONT_ENDS or (separator and selector not in SELECTORS):
        raise InputError(
            f"--method must be one of {', '.join(FRONT_ENDS)}, optionally followed by "
            f"+spea or +wrapper, got {method!r}"
        )
    return front_end, selector or None
