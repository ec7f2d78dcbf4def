"""The people whom streams look for. Nobody is one unless a user has asked."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from streamclust.embedding.voiceprint import StoredVoiceprint, Voiceprint
from streamclust.errors import SpeakerError, StateError
from streamclust.model.folder import load_model
from streamclust.model.model import Model
from streamclust.speakers.gallery import pooled
from streamclust.speakers.naming import Watchlist
from streamclust.stream.enrolment import Recording, embed_enrolment
from streamclust.stream.events import MAX_ENROLMENT_FILES, KnownPerson
from streamclust.stream.names import MAX_NAME_LENGTH, checked_name, name_key, sanitised
from streamclust.stream.records import reading
from streamclust.table import Changes, RecordKey, Table

MAX_PEOPLE = 1000
_DIGEST_DIGITS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    name: str
    extractor: str  # fingerprint of what made the voiceprints
    enrolments: dict[str, StoredVoiceprint]  # by a digest, so that none counts twice; oldest first


class People:
    """Give one to any number of streams, and use it from their thread."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model or load_model()
        self._people = Table("person", Person)  # by the name's key
        self._watchlist: Watchlist | None = None

    def enrol(self, name: str, audio: Sequence[Recording]) -> None:
        """Learn a person's voice from audio files or samples, or more of it."""
        self.add(checked_name(name), *embed_enrolment(self.model, audio).values())

    def add(self, name: str, voiceprint: Voiceprint, *more: Voiceprint) -> None:
        """The same from voiceprints, such as that of a stream's speaker."""
        name, fingerprint = checked_name(name), self.model.extractor_fingerprint
        person = self._people.get(name_key(name))
        if person is None and len(self._people) >= MAX_PEOPLE:
            raise SpeakerError(f"there can be at most {MAX_PEOPLE:,} people: forget one first")
        enrolments = dict(person.enrolments if person else {})
        for each in voiceprint, *more:
            each.check(self.model.extractor.layout)
            enrolments[_digest(each.vector.tobytes())] = each
        latest = dict([*enrolments.items()][-MAX_ENROLMENT_FILES:])
        self._put(Person(name=person.name if person else name, extractor=fingerprint, enrolments=latest))

    def rename(self, name: str, new_name: str) -> None:
        person, new_name = self.find(name), checked_name(new_name)
        if self._people.get(name_key(new_name), person) is not person:
            raise SpeakerError(f"there is a person {new_name!r} already")
        self.forget(name)
        self._put(replace(person, name=new_name))

    def forget(self, name: str) -> None:
        self._people.pop(name_key(self.find(name).name))
        self._watchlist = None

    def find(self, name: str) -> Person:
        if person := self._people.get(name_key(name)):
            return person
        raise SpeakerError(f"there is no person {sanitised(name, MAX_NAME_LENGTH)!r}")

    def list(self) -> list[KnownPerson]:
        return [
            KnownPerson(
                name=person.name,
                enrolments=len(person.enrolments),
                seconds=round(sum(each.speech_seconds for each in person.enrolments.values()), 1),
            )
            for _, person in sorted(self._people.items())
        ]

    @property
    def watchlist(self) -> Watchlist:
        if self._watchlist is None:
            people = [person for _, person in sorted(self._people.items())]
            outline = repr([(person.name, *person.enrolments) for person in people])
            self._watchlist = Watchlist(
                {each.name: pooled(None, Voiceprint.pool([*each.enrolments.values()])) for each in people},
                _digest(outline.encode()) if people else "",
            )
        return self._watchlist

    def take_changes(self) -> Changes:
        """As a stream's."""
        return self._people.take_changes()

    @classmethod
    def restore(cls, model: Model | None, records: Mapping[RecordKey, bytes]) -> Self:
        """Raises StateError if the records are damaged or do not fit the model."""
        people = cls(model)
        with reading("the people"):
            people._people.load(records, order=lambda _: 0, context=people.model.extractor.layout)
        if any(each.extractor != people.model.extractor_fingerprint for each in people._people.values()):
            raise StateError(
                "the people were enrolled with another extractor: use that model, or enrol them again"
            )
        return people

    def _put(self, person: Person) -> None:
        self._people.put(name_key(person.name), person)
        self._watchlist = None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_DIGITS]
