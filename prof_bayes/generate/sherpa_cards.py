"""Sherpa's two card languages: version 2's Run.dat and version 3's YAML."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from prof_bayes.errors import InputError
from prof_bayes.generate.cards import Card

# What each run decides for itself, whatever the card says.
_SIZE_AND_SEED = r"EVENTS|RANDOM_SEED\d?"
_OUTPUTS = r"EVENT_OUTPUT|EVT_FILE_PATH|FILE_SIZE|RESULT_DIRECTORY|ANALYSIS"

# Settings of the shower, the underlying event and the hadronisation, on which the integration of the
# hard process does not depend. A setting that is missing here only costs time.
_AFTER_HARD_PROCESS = re.compile(
    r"SHOWER|AHADIC|AMISIC|REMNANTS|COLOUR_RECONNECTION\w*|HADRON_DECAYS"  # whole blocks of version 3
    r"|CSS_\w+|K_PERP_\w+|SCALE_MIN|SIGMA_ND_FACTOR|PROFILE_PARAMETERS|RESCALE_EXPONENT|TURNOFF\w*"
    r"|(?:STRANGE|BARYON)_FRACTION|HEAVY_\w+|P_\{+\w+\}+/P_\{+\w+\}+|SINGLET_SUPPRESSION|MULTI_WEIGHT_\S+"
    r"|PT\^2_0|PT_MAX\w*|(?:G2QQ|SPLIT|SPECT)_\w*EXPONENT|(?:DECAY|TRANSITION)_(?:OFFSET|EXPONENT2?)"
)


class Language(ABC):
    """How one major version of Sherpa is spoken to."""

    major_version: str
    default_file: str
    hepmc_format: str

    @abstractmethod
    def setting(self, key: str, value: object) -> str:
        """One setting, as both the card and the command line take it."""

    @abstractmethod
    def _with(self, card: Card, text: str, settings: Sequence[str]) -> str:
        """The card's filled text with these settings added."""

    @abstractmethod
    def _without(self, text: str, keys: str) -> str:
        """The text without the settings whose keywords match the pattern."""

    @abstractmethod
    def _keyed_statements(self, card: Card) -> Iterator[tuple[str, str]]:
        """Each statement of the card, after the keyword or top-level block that it belongs to."""

    def with_size_and_seed(self, card: Card, text: str, events: int, seed: int) -> str:
        """The card's filled text, with these in the place of its own."""
        settings = [self.setting("EVENTS", events), self.setting("RANDOM_SEED", seed)]
        return self._with(card, self._without(text, _SIZE_AND_SEED), settings)

    def without_outputs(self, text: str) -> str:
        """For a run whose events go to the pipe only, and whose integration stays in its directory."""
        return self._without(text, _OUTPUTS)

    def hard_process_text(self, card: Card) -> str:
        """All of the card on which the integration may depend."""
        statements = self._keyed_statements(card)
        ignored = f"{_AFTER_HARD_PROCESS.pattern}|{_SIZE_AND_SEED}|{_OUTPUTS}"
        return "\n".join(text for key, text in statements if text and not re.fullmatch(ignored, key))


class RunDat(Language):
    """Statements `KEY value` or `KEY = value`, ended by a semicolon or the line, in sections like `(run){`."""

    major_version = "2"
    default_file = "Run.dat"
    hepmc_format = "HepMC_GenEvent"

    def setting(self, key: str, value: object) -> str:
        return f"{key}={value}"

    def _without(self, text: str, keys: str) -> str:
        return re.sub(rf"(?:^|(?<=[;{{]))[ \t]*(?:{keys})[ \t=][^;\n}}]*;?", "", text, flags=re.MULTILINE)

    def _with(self, card: Card, text: str, settings: Sequence[str]) -> str:
        added = "".join(f"\n  {setting};" for setting in settings)
        text, found = re.subn(r"^[ \t]*\(run\)[ \t]*\{", rf"\g<0>{added}", text, count=1, flags=re.MULTILINE)
        if not found:
            raise InputError("has no (run){ section. Name a card for Sherpa 3 *.yaml", card.path)
        return text

    def _keyed_statements(self, card: Card) -> Iterator[tuple[str, str]]:
        for _, line in card.statements():
            for statement in line.partition("%")[0].split(";"):
                yield re.split(r"[\s=]", statement.strip())[0], statement.strip()


class Yaml(Language):
    """Read line by line, since a card with unfilled fields is not yet YAML."""

    major_version = "3"
    default_file = "Sherpa.yaml"
    hepmc_format = "HepMC3_GenEvent"

    def setting(self, key: str, value: object) -> str:
        return f"{key}: {value}"

    def _without(self, text: str, keys: str) -> str:
        # A value may go on in lines that are indented or start a list's item.
        return re.sub(rf"^(?:{keys})[ \t]*:.*\n(?:(?:[- \t#].*)?\n)*", "", text, flags=re.MULTILINE)

    def _with(self, card: Card, text: str, settings: Sequence[str]) -> str:
        return text + "".join(f"{setting}\n" for setting in settings)

    def _keyed_statements(self, card: Card) -> Iterator[tuple[str, str]]:
        block = ""
        for line, (_, statement) in zip(card.text.splitlines(), card.statements(), strict=True):
            if re.match(r"\w", line):
                block = line.partition(":")[0].strip()
            yield block, statement and line


def with_tags_kept(card: Card, names: Sequence[str]) -> Card:
    """The card with doubled braces about Sherpa's own tags, as in `93{NJET}` and `93{$(NJET)}`, which are no fields."""
    defined = set(re.findall(r"(\w+)[ \t]*:=", card.text)).difference(names)
    tags = "|".join([r"\$\(\w+\)", *sorted(defined)])
    return replace(card, text=re.sub(rf"(?<!\{{)\{{(?:{tags})\}}", r"{\g<0>}", card.text))


def language_of(card: Card) -> Language:
    """Told by the ending of the card's name."""
    return Yaml() if card.path and card.path.suffix in (".yaml", ".yml") else RunDat()
