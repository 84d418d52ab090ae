"""What the heading above a column of numbers says that the column holds."""

import re
from typing import Literal

from specvigil.spectra.numerals import narrow
from specvigil.spectra.units import signal_named, unit_in, unit_named

Role = Literal["axis", "dark or reference", "deviation", "mean", "pixel", "raw signal", "spectrum"]

_AXIS = re.compile(
    r"\W*(wave[ _]?(length|number)|wave\W*$|wellen(länge|zahl)|longueur d.onde|longitud de onda"
    r"|nombre d.onde|raman[ _]?shift|λ|wvl$|波[长長数數]|拉曼位移)",
    re.IGNORECASE,
)
# These mean other things too, unless they have a unit or evenly spaced numbers under them.
_SHORT_AXIS = re.compile(
    r"\W*(wl|wn|wv|wvl|wav|wave|wavel|w|lambda|x|x.axis|freq|frequency|band|energy|shift)"
    r"(?P<unit>[\W_]+(nm|[uµμ]m|cm\^?-1|1/cm))?\W*",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"resolution|range|step|interval|increment|spacing|width|slit|fib(er|re)|laser|offset"
    r"|\b(start|end|first|last|min|max)\b|分辨率|范围|间隔|[:=]\s*$",
    re.IGNORECASE,
)
_KIND = r"( (signal|spectrum|scan|counts?|current|intensity|data))?"
# A heading must be all of one of these, since `Dark roast` and `Std 1` are samples.
_ROLES: dict[Role, str] = {
    "dark or reference": rf"(raw )?(dark|(white )?ref(erence)?|background|bkg|baseline){_KIND}"
    rf"|(blank|blanc|blanco|blindwert|leerwert|空白(样品?|光谱)?){_KIND}( ?\d+)?"
    r"|(dunkel|(weiß|weiss)?referenz|hintergrund)(spektrum|strom)?|référence|referencia"
    r"|暗(电流|光谱|背景)?|(背景|参比|参考|白板|基线)(光谱|信号)?",
    "deviation": r"(.* )?(sd|std|st ?dev|std ?dev|deviation|sem|err|error|uncertainty|variance)"
    r"|std ?err(or)?|standardabweichung|écart type"
    r"|(sd|st ?dev|std ?dev|standard deviation|uncertainty) \D+|min|max|σ|.*标准[偏误]?差",
    "mean": r"mean|average|avg|median|mittelwert|moyenne|平均值?",
    "pixel": r"pixels?( number| no)?|index|像素",
    "raw signal": rf"(raw )?(sample|target|scope|raw|intensity|signal|counts|photon){_KIND}",
}

# Beside a mean, these say how it varies. Elsewhere, `Se` and `N` are samples.
_STATISTIC = re.compile(
    r"n|count|se|cv|rsd|var|sigma|snr|noise|(ci ?\d* ?)?(low|high|lo|hi|lower|upper)( ci)?|ci ?\d*"
    r"|minimum|maximum|range"
)


def names_axis(heading: str) -> bool:
    """Tell whether a heading can only be that of an axis, as `Wavelength` and `x (nm)` are."""
    short = _SHORT_AXIS.fullmatch(narrow(heading))
    named = _AXIS.match(heading) and not _SETTING.search(heading.rstrip(": "))
    return bool(named or unit_named(heading) or (short and short["unit"]))


def may_name_axis(heading: str) -> bool:
    """Tell whether a heading is a short word for an axis, such as `wl` or `freq`."""
    return bool(_SHORT_AXIS.fullmatch(heading))


def is_setting(cells: list[str]) -> bool:
    """Tell whether a row above the numbers is a setting, such as `Resolution (cm-1),8`."""
    if names_axis(cells[0]) or may_name_axis(cells[0]):
        return False
    return bool(_SETTING.search(cells[0])) or (len(cells) == 2 and cells[1][:1].isdigit())


def axis_unit(words: tuple[str, ...]) -> str | None:
    """Find the unit in an axis's headings. Of two, the upper may be a title, and is checked."""
    own = [word for word in words[:-1] if names_axis(word)] + list(words[-1:])
    return unit_in(narrow(" ".join(own)))


def signal_in(words: tuple[str, ...]) -> tuple[str | None, bool]:
    """Find the signal in a column's headings, and whether they give it in percent."""
    # A single letter is more likely a sample's name.
    spellings = [narrow(word) for word in dict.fromkeys([" ".join(words), *words]) if len(word) > 1]
    named = [found for found in map(signal_named, spellings) if found[0]]
    return (named[0][0], any(percent for _, percent in named)) if named else (None, False)


def is_result(words: tuple[str, ...]) -> bool:
    """Tell whether a column was computed from raw signals, as an absorbance is."""
    corrected = re.search("corrected|processed|subtracted", " ".join(words), re.IGNORECASE)
    return bool(corrected) or signal_in(words)[0] not in (None, "counts")


def role_of(words: tuple[str, ...]) -> Role:
    """Say what a column with these headings holds."""
    if any(map(names_axis, words)):
        return "axis"
    name = _plain_name(words)
    return next((role for role, known in _ROLES.items() if re.fullmatch(known, name)), "spectrum")


def may_be_statistic(words: tuple[str, ...]) -> bool:
    """Tell whether a column beside a mean would describe that mean, as `n` and `CV` do."""
    return bool(_STATISTIC.fullmatch(_plain_name(words)))


def _plain_name(words: tuple[str, ...]) -> str:
    name = re.sub(r"[(\[].*", "", narrow(words[0][:100]).lower()) if words else ""
    return " ".join(re.split(r"[\W_]+", name)).strip()
