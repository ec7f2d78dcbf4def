"""Carries out requests about the people. Every instance keeps them all, and answers for itself."""

from streamclust.agent.messages import ExportedVoiceprint, PeopleControl, Reply
from streamclust.agent.settings import Shard
from streamclust.agent.state.history import History
from streamclust.agent.topics import PEOPLE
from streamclust.agent.work.maintenance import Maintenance
from streamclust.agent.work.streams import LiveStreams
from streamclust.agent.work.unit_of_work import UnitOfWork
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.stream.names import checked_name


class PeopleRequests:
    def __init__(
        self, streams: LiveStreams, maintenance: Maintenance, history: History, work: UnitOfWork, shard: Shard
    ) -> None:
        self._streams, self._maintenance, self._history, self._work = streams, maintenance, history, work
        self._people, self._shard = streams.people, shard

    def answer(self, control: PeopleControl, private: bool) -> Reply | None:
        """None if the answer is another instance's to give, or comes once the request has gone round."""
        people, matched = self._people, []
        if control.action in ("rename", "forget") and control.name:
            self._work.flush()
            matched = self._history.streams_with(people.find(control.name).name)
        match control:
            case PeopleControl(action="enrol", name=str(name), voiceprints=[_, *_]):
                people.add(name, *(each.voiceprint(people.model) for each in control.voiceprints))
            case PeopleControl(action="enrol", name=str(name)):
                people.enrol(name, control.audio_base64)
            case PeopleControl(action="add", name=str(name), stream=str(stream), speaker=str(speaker)):
                if not (self._shard.owns(stream) or private):
                    return None
                voiceprint = self._streams.peek(stream).voiceprint(speaker)
                if self._shard.count > 1 and not private:
                    self._pass_on(checked_name(name), [voiceprint], control)
                    return None
                people.add(name, voiceprint)
            case PeopleControl(action="share"):
                for person in (people.find(each.name) for each in people.list()):
                    self._pass_on(person.name, [*person.enrolments.values()])
            case PeopleControl(action="rename", name=str(name), to=str(to)):
                people.rename(name, to)
            case PeopleControl(action="forget", name=str(name)):
                people.forget(name)
        if changes := people.take_changes():
            self._work.pending.changes.setdefault(PEOPLE, {}).update(changes)
            self._reach(matched, erase=control.action == "forget")
        return Reply(stream=PEOPLE, request_id=control.request_id, ok=True, people=people.list())

    def _reach(self, matched: list[str], erase: bool) -> None:
        """Streams that tell of the person change in this very commit, and the others look in their turn."""
        for name in (PEOPLE, *matched) if erase else ():
            self._work.purge(name)
        for name in matched:
            self._maintenance.verify(name)
        self._work.pending.erase_again |= erase  # the end of a match names the person once more
        self._maintenance.visit_all()

    def _pass_on(self, name: str, voiceprints: list[Voiceprint], asked: PeopleControl | None = None) -> None:
        exported = [ExportedVoiceprint.of(each, self._people.model) for each in voiceprints]
        request_id = asked.request_id if asked else None
        self._work.request(
            PeopleControl(action="enrol", name=name, voiceprints=exported, request_id=request_id)
        )
