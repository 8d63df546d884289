"""What was guessed about a table and why, what was set aside, and what a run should warn of."""

from dataclasses import dataclass, field

from probjoin_cli.errors import Assumption, Wording


@dataclass
class Account:
    file: str
    reasons: dict[str, str] = field(default_factory=dict)
    """By entry of the spec."""
    set_aside: list[str] = field(default_factory=list)
    warnings: list[Assumption] = field(default_factory=list)

    def aside(self, what: str) -> None:
        self.set_aside += [] if what in self.set_aside else [what]

    def warn(self, what: str, remedy: Wording) -> None:
        warning = Assumption(f"{self.file} {what}", remedy)
        self.warnings += [] if warning in self.warnings else [warning]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
