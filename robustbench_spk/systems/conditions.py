"""Conditions: a chain of stress for each side, and a selection of trials."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robustbench_spk.core.errors import UserError
from robustbench_spk.perturb.base import Resources
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.perturb.spec import MAX_CONDITIONS, ChainBuilder, terms
from robustbench_spk.systems import SELECTIONS
from robustbench_spk.systems.selections import Selection, selections

CLEAN = "clean"


@dataclass(frozen=True)
class Condition:
    """`swept` is the step whose level is the x axis of this condition's curve."""

    test: Chain = Chain()  # noqa: RUF009
    enrol: Chain = Chain()  # noqa: RUF009
    selection: Selection | None = None
    swept: int | None = None

    def _joined(self, steps: list[str]) -> str:
        return "+".join(([self.selection.name] if self.selection else []) + steps) or CLEAN

    @property
    def name(self) -> str:
        return self._joined([step.name for step in self.test.steps])

    def columns(self) -> dict[str, Any]:
        steps = self.test.steps
        families = [self.selection.family] if self.selection else []
        described: dict[str, Any] = {
            "condition": self.name,
            "family": "+".join(families + [step.family for step in steps]) or CLEAN,
            "selection": self.selection.name if self.selection else "",
            "note": self.test.note,
        }
        if self.swept is None or (axis := steps[self.swept].stress.axis) is None:
            return described | {
                "curve": "",
                "level": float("nan"),
                "axis": "",
                "unit": "",
                "harder": "",
            }
        level, names = steps[self.swept].level.middle, [step.name for step in steps]
        harder = axis.harder(level)
        # The far side of a two-sided axis is a curve of its own.
        side = "" if harder == axis.harder(axis.ladder[-1]) else f" ({harder})"
        names[self.swept] = steps[self.swept].title + side
        return described | {
            "curve": self._joined(names),
            "level": level,
            "axis": axis.quantity,
            "unit": axis.unit,
            "harder": harder,
        }


def build_conditions(specs: Sequence[str], resources: Resources, both: bool) -> list[Condition]:
    """`clean` comes first."""
    specs = [spec for spec in specs if spec.strip().lower() != CLEAN]
    builder = ChainBuilder(resources, specs)
    conditions = {CLEAN: Condition()}
    for spec in specs:
        shifts = [term for term in terms(spec) if term.family in SELECTIONS]
        acoustic = "+".join(str(term) for term in terms(spec) if term not in shifts)
        if len(shifts) > 1:
            raise UserError(f"'{spec}' selects trials twice. Use one selection in a spec.")
        chains = builder.chains(acoustic) if acoustic else [Chain()]
        for selection, chain in itertools.product(
            selections(shifts[0]) if shifts else [None], chains
        ):
            condition = Condition(chain, chain if both else Chain(), selection, _swept(chains))
            if (
                conditions.setdefault(condition.name, condition).test.fingerprint
                != chain.fingerprint
            ):
                raise UserError(
                    f"Two different conditions are named '{condition.name}'. Rename one."
                )
    if len(conditions) > MAX_CONDITIONS:
        raise UserError(f"The study has more than the limit of {MAX_CONDITIONS} conditions.")
    return list(conditions.values())


def _swept(chains: Sequence[Chain]) -> int | None:
    """The last step with several levels, or else the last with a level."""
    graded = [index for index, step in enumerate(chains[0].steps) if step.stress.axis]
    varied = [i for i in graded if len({chain.steps[i].level for chain in chains}) > 1]
    return max(varied or graded, default=None)
