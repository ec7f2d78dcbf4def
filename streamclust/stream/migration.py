"""Bringing a stream's records to today's format, and to another model."""

from collections.abc import Mapping
from dataclasses import replace

from streamclust.errors import StateError
from streamclust.model.conversion import Conversion, before_tdnn
from streamclust.model.model import Model
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.stream.events import ClusteringEvent
from streamclust.stream.people import Person
from streamclust.stream.records import CLUSTERING, PROGRESS, read_progress, reading
from streamclust.stream.rows import RECORD_FORMAT, Progress, Turn
from streamclust.table import RecordKey, codec

OUTDATED = "the model has changed, and the window has not been clustered since"
_WITH_VOICEPRINT = {"turn": Turn, "voice": SpeakerRecord}
_FIRST_WITH_TURN_EVENTS = 3  # of the formats


def upgrade(stream: str, records: Mapping[RecordKey, bytes], model: Model) -> dict[RecordKey, bytes]:
    """The records to replace, where the model that made them is not at hand. Raises StateError."""
    progress = read_progress(stream, records)
    if progress.extractor == model.extractor_fingerprint:
        return {} if progress.format == RECORD_FORMAT else migrate(stream, records, model, None)
    old = before_tdnn(model.extractor, progress.extractor)
    if old is None:
        raise StateError(
            f"the voiceprints of stream {stream!r} were made by another extractor: "
            "use the model that made them, or start with an empty state"
        )
    return migrate(stream, records, model, Conversion.between(old, model.extractor))


def migrate(
    stream: str, records: Mapping[RecordKey, bytes], model: Model, conversion: Conversion | None
) -> dict[RecordKey, bytes]:
    """The records to replace. `conversion` leads to the model's extractor, if another made the voiceprints.

    No label or id changes here. The whole window then waits for a re-clustering by the new model.
    """
    progress = read_progress(stream, records)
    if progress.format < _FIRST_WITH_TURN_EVENTS:
        progress.reported = progress.reclustered
    progress = replace(progress, format=RECORD_FORMAT, extractor=model.extractor_fingerprint, reclustered=0)
    migrated = {PROGRESS: codec(Progress).dump_json(progress)}
    with reading(f"stream {stream!r}"):
        if CLUSTERING in records:
            clustering = ClusteringEvent.model_validate_json(records[CLUSTERING])
            migrated[CLUSTERING] = _withdrawn(clustering).to_json().encode()
        for key, record in records.items():
            if conversion and key[0] in _WITH_VOICEPRINT:
                rows = codec(_WITH_VOICEPRINT[key[0]])
                if (row := rows.validate_json(record, context=conversion.source)).voiceprint:
                    migrated[key] = rows.dump_json(replace(row, voiceprint=conversion(row.voiceprint)))
    return migrated


def migrate_people(
    records: Mapping[RecordKey, bytes], model: Model, conversion: Conversion | None
) -> dict[RecordKey, bytes]:
    if conversion is None:
        return {}
    migrated, rows = {}, codec(Person)
    with reading("the people"):
        for key, record in records.items():
            person = rows.validate_json(record, context=conversion.source)
            enrolments = {digest: conversion(each) for digest, each in person.enrolments.items()}
            person = replace(person, extractor=model.extractor_fingerprint, enrolments=enrolments)
            migrated[key] = rows.dump_json(person)
    return migrated


def _withdrawn(clustering: ClusteringEvent) -> ClusteringEvent:
    """Nobody should act on an estimate that the present model has not made."""
    if not clustering.labels:  # it has no estimate, and no re-clustering will follow
        return clustering
    unusable = {"usable": False, "reason": OUTDATED}
    quality = clustering.quality.model_copy(update=unusable)
    speakers = [speaker.model_copy(update=unusable) for speaker in clustering.speakers]
    return clustering.model_copy(update={"quality": quality, "speakers": speakers})
