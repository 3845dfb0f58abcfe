"""The registration formats of each region.

In a pattern `@` is a letter, `#` a digit and `*` either; other letters and digits stand for
themselves. The rest is how it is printed: a space, `-`, `.` (a raised dot), `,` (a low dot) and
`:` (a seal or emblem).
"""

import re
import string
from dataclasses import dataclass
from functools import cached_property

ALPHABET = string.digits + string.ascii_uppercase
SEPARATORS = " -.,:"


@dataclass(frozen=True)
class Format:
    patterns: tuple[str, ...]
    letters: str = string.ascii_uppercase

    def choices(self, symbol: str) -> str:
        """The characters that may stand at one place of a pattern."""
        classes = {"@": self.letters, "#": string.digits, "*": self.letters + string.digits}
        return classes.get(symbol, symbol)

    @cached_property
    def expression(self) -> re.Pattern[str]:
        return re.compile(
            "|".join(
                "".join(f"[{self.choices(s)}]" for s in pattern if s not in SEPARATORS)
                for pattern in self.patterns
            )
        )

    def allows(self, text: str) -> bool:
        return self.expression.fullmatch(text) is not None


def _format(patterns: str, *, without: str = "", only: str = string.ascii_uppercase) -> Format:
    return Format(tuple(patterns.split("|")), "".join(c for c in only if c not in without))


REGIONS = {
    "ar": _format("@@ ### @@|@@@ ###"),
    "at": _format("@:#####@|@@:###@@|@:####@@", without="Q"),
    "au": _format("@@@.###|###.@@@|#@@.#@@|@@.##.@@|#@@@.###"),
    "be": _format("#-@@@-###|@@@-###"),
    "br": _format("@@@.####|@@@#@##"),
    "ch": _format("@@.######|@@.#####"),
    "cz": _format("#@#:####|#@@:####", without="GOQW"),
    "de": _format("@:@@ ####|@@:@@ ###|@@:@ ####|@@@:@@ ##|@@@:@ ###|@:@@ ###|@@:@@ ####|@:@ ###"),
    "dk": _format("@@ ## ###", without="IOQ"),
    "es": _format("#### @@@", without="AEIOQU"),
    "fi": _format("@@@-###"),
    "fr": _format("@@-###-@@|### @@@ ##|#### @@ ##", without="IOU"),
    "gb": _format("@@## @@@|@### @@@", without="IQ"),
    "ie": _format("##-@-#####|##-@@-####|###-@-####"),
    "in": _format("@@ ## @@ ####|@@ ## @ ####", without="IO"),
    "it": _format("@@:###@@", without="IOQU"),
    "nl": _format(
        "##-@@-@@|@@-@@-##|##-@@@-#|#-@@@-##|@@-###-@|@-###-@@|@@@-##-@", without="AEIOQU"
    ),
    "no": _format("@@ #####", without="IOQ"),
    "pl": _format("@@:#####|@@:####@|@@:###@@|@@@:#***|@@@:#####", without="Q"),
    "pt": _format("##.@@.##|##.##.@@|@@ ## @@"),
    "ro": _format("@@ ## @@@|B ## @@@|B ### @@@", without="Q"),
    "ru": _format("@###@@ ##|@###@@ ###", only="ABCEHKMOPTXY"),
    "se": _format("@@@ ###|@@@ ##@", without="IQV"),
    "sk": _format("@@:###@@"),
    "tr": _format("## @@@ ##|## @@ ####|## @ ####|## @@@ ###", without="QWX"),
    "ua": _format("@@ #### @@", only="ABCEHIKMOPTX"),
    "us": _format(
        "#@@@###|@@@-####|@@@ ####|@@@:####|@@@ ###|@@@:###|### @@@|###:@@@|@@# @#@|@##-@@@"
        "|#@@ ###|@@-#####|### ####|######|#@@####|@@@:@##|####@@|@@#:###|@## ####"
        "|#@#####|#####@#|@@@-##@|@@#:@###|@##-##@|#@@:@@#|#@@@ ##|### @@#|###:@##|@## #@@"
        "|##@ #@@|#@ @####|### #@@|#######",
        without="IOQ",
    ),
    "vn": _format("##@-###,##|##@-####", without="IJOQW"),
}

_ANY_REGION = re.compile("|".join(series.expression.pattern for series in REGIONS.values()))


def is_familiar(text: str) -> bool:
    return _ANY_REGION.fullmatch(text) is not None


def suggests_a_plate(text: str) -> bool:
    """Digits alone fit some formats, but so does any telephone number."""
    return is_familiar(text) and not text.isdigit()
