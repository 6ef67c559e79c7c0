"""Split a study's field recordings into what is judged, sets thresholds, and is fitted on."""

from collections.abc import Sequence

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.data.field import read_field
from robustbench_spk.metrics.support import LEAST_SPEAKERS
from robustbench_spk.models.imported import imported_files
from robustbench_spk.models.system import System
from robustbench_spk.study import datasets
from robustbench_spk.study.halves import dealing_order
from robustbench_spk.study.made_trials import made_protocol
from robustbench_spk.study.plan import FieldSet, TrialSet
from robustbench_spk.study.sample import Sampler
from robustbench_spk.study.study import Study
from robustbench_spk.study.threshold_rule import FIELD, WORST


def field_set(study: Study, systems: Sequence[System], sampler: Sampler) -> FieldSet | None:
    """The speakers are dealt evenly to the parts that the study needs."""
    fitted = [system.name for system in systems if FIELD in system.needs]
    if study.field is None:
        if fitted:
            raise UserError(f"'{fitted[0]}' is fitted on your recordings. Add --field PATH.")
        return None
    for model in (system.model for system in systems):
        if imported_files(model) or (model.backend and model.backend.closed_set):
            raise UserError(f"'{model.name}' cannot score new recordings, so leave out --field.")
    cache = Store.at(study.cache).folder
    corpus, labelled, caveat = read_field(study.field, cache)  # type: ignore[arg-type]
    if caveat:
        notice(caveat)
    data = datasets.usable(study, sampler.sample(FIELD, corpus)[0])
    sets_thresholds = study.threshold_on.strip().lower() in (FIELD, WORST)
    order, n_parts = dealing_order(data.corpus), 1 + sets_thresholds + bool(fitted)
    if len(order) < n_parts * LEAST_SPEAKERS:
        uses = ["is judged", "sets thresholds" * sets_thresholds, "is fitted on" * bool(fitted)]
        raise UserError(
            f"'{corpus.name}' has {len(order)} {'speakers' if labelled else 'recordings'}. It "
            f"needs {LEAST_SPEAKERS} for the part that "
            + ", and as many for the part that ".join(filter(None, uses))
            + "."
        )
    speakers = [clip.speaker for clip in data.corpus.clips]
    parts = [data.where(np.isin(speakers, order[part::n_parts])) for part in range(n_parts)]

    def with_trials(part: Dataset) -> TrialSet:
        most_clips, size = np.bincount(part.corpus.speaker_index).max(), max(study.enrol_sizes)
        if labelled and most_clips > size:
            return TrialSet(part, made_protocol(study, part))
        if size > 1:
            raise UserError(
                f"False accepts depend on the enrolment's size, and '{corpus.name}' has no known "
                f"speaker with over {size} clips. Leave out --enrol-clips or --field."
            )
        return TrialSet(part, made_protocol(study, part, with_targets=False))

    return FieldSet(
        judged=with_trials(parts[0]),
        for_thresholds=with_trials(parts[1]) if sets_thresholds else None,
        for_fitting=parts[-1] if fitted else None,
        labelled=labelled,
        caveat=caveat,
    )
