"""A stream's state as others see it: events, the list of speakers and the window."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.quality.result import ClusteringSummary
from streamclust.speakers.gallery import MAX_RADIOS, SpeakerRecord
from streamclust.stream.events import (
    Candidate,
    ClusteringEvent,
    KnownSpeaker,
    LabelEvent,
    MatchEvent,
    Notice,
    Part,
    Quality,
    Source,
    Speaker,
    TurnEvent,
)
from streamclust.stream.reclustering import JobResult
from streamclust.stream.rows import SegmentRecord, Turn, TurnSummary
from streamclust.stream.segment import Segment
from streamclust.stream.state import Matched, Reported, StreamState

DECIMALS = 4
NO_QUALITY = Quality(k=0, acp=0, asp=0, k_low=0, usable=False, reason="the window holds no speech")
_Turn = TypeVar("_Turn", bound=Turn | TurnSummary)


class WindowSegment(NamedTuple):
    id: str
    time: float | None
    duration: float
    speaker: str
    voiceprint: Voiceprint


def label_event(stream: str, state: StreamState, segment: Segment, record: SegmentRecord) -> LabelEvent:
    speaker = state.speakers.shown(record.speaker) if record.speaker else None
    return LabelEvent(
        stream=stream,
        id=record.id,
        sent_id=None if record.id == segment.sent_id else segment.sent_id,
        time=record.time,
        duration=_rounded(record.duration),
        speech_seconds=_rounded(record.speech_seconds),
        source=_with_end(segment.source, record.duration),
        status=record.status,
        speaker=speaker.id if speaker else None,
        name=speaker.called if speaker else None,
        confidence=_rounded(record.confidence),
        parts=[_as_it_stands(state, part, record) for part in record.parts] or None,
        revision=record.revision,
        reason=record.reason,
        duplicate_of=record.duplicate_of,
        radio_id=segment.radio_id,
        radio_alias=segment.radio_alias,
        meta=segment.meta,
    )


def turn_facts(turn: Turn) -> dict[str, Any]:
    """The fields of its event that do not depend on who its speaker is."""
    return {
        name: getattr(turn, name) for name in ("id", "sequence", "time", "radio_id", "radio_alias", "call")
    } | {
        "duration": round(turn.duration, DECIMALS),
        "confidence": _share((turn.confidence or 0) if turn.belonging is None else turn.belonging),
        "source": _with_end(turn.source, turn.duration),
        "revision": turn.revision if turn.revised is None else turn.revised,
    }


def notice(stream: str, news: Reported | Matched, revision: int) -> Notice:
    if isinstance(news, Reported):
        turn, speaker = news
        return TurnEvent(
            stream=stream, speaker=speaker.id, name=speaker.called, usable=speaker.usable, **turn_facts(turn)
        )
    figures = asdict(news.verification)
    return MatchEvent(stream=stream, speaker=news.speaker, verified=news.holds, revision=revision, **figures)


def _with_end(source: Source, duration: float | None) -> Source:
    if source.end is None and duration is not None:
        return source.model_copy(update={"end": round(source.start + duration, DECIMALS)})
    return source


def _as_it_stands(state: StreamState, part: Part, record: SegmentRecord) -> Part:
    id = part.speaker or record.speaker or ""
    speaker = state.speakers.shown(id).id if id in state.speakers else state.retired.get(id)
    return Part(start=round(part.start, DECIMALS), end=round(part.end, DECIMALS), speaker=speaker)


def clustering_event(stream: str, state: StreamState, result: JobResult) -> ClusteringEvent:
    """The next revision, over those of the job's turns that are still in the window."""
    turns = [turn for turn in state.window.summaries() if turn.sequence <= result.job.arrivals]
    clustering, cluster = result.clustering, result.clusters
    shown = _shown_ids(state)
    labels = {turn.id: shown[turn.speaker] for turn in turns}
    quality, speakers, candidates = NO_QUALITY, [], []
    if clustering and turns:
        quality = described_quality(clustering)
        candidates = [
            Candidate(method=c.method, clusters=c.clusters, k=_share(c.k)) for c in clustering.candidates
        ]
        spoken = _turns_by_speaker(state, turns)
        speakers = [
            described_speaker(
                clustering, cluster[spoken[id][0].id], id, state.speakers[id].called, spoken[id], family
            )
            for id, family in state.speakers.families().items()
            if id in spoken
        ]
    return ClusteringEvent(
        stream=stream,
        revision=state.revision + 1,
        method=str(clustering.method if clustering else state.settings.method),
        quality=quality,
        speakers=speakers,
        labels=labels,
        changed={turn.id: labels[turn.id] for turn in turns if labels[turn.id] != turn.announced},
        retired=state.retired,
        candidates=candidates,
    )


def described_quality(clustering: ClusteringSummary) -> Quality:
    shares = {name: _share(getattr(clustering, name)) for name in ("k", "acp", "asp", "k_low")}
    return Quality(**shares, usable=bool(clustering.usable), reason=clustering.reason)


def described_speaker(
    clustering: ClusteringSummary,
    cluster: int,
    id: str,
    name: str | None,
    turns: Sequence[Turn | TurnSummary | EmbeddedTurn],
    family: Sequence[SpeakerRecord] = (),
) -> Speaker:
    return Speaker(
        speaker=id,
        name=name,
        segments=len(turns),
        seconds=round(sum(turn.duration for turn in turns), DECIMALS),
        purity=_share(clustering.purity[cluster]),
        usable=clustering.speaker_reasons[cluster] is None,
        reason=clustering.speaker_reasons[cluster],
        radios=_radios(family, turns),
    )


def known_speakers(state: StreamState) -> list[KnownSpeaker]:
    spoken, known = _turns_by_speaker(state, state.window.values()), []
    for id, family in state.speakers.families().items():
        turns = spoken.get(id, [])
        last = turns[-1] if turns else max(family, key=lambda speaker: speaker.sequence)
        seconds = sum(turn.duration for turn in turns) + sum(speaker.seconds for speaker in family)
        head = state.speakers[id]
        aliases = Counter(filter(None, [*(turn.radio_alias for turn in turns), head.alias])).most_common(1)
        known.append(
            KnownSpeaker(
                speaker=id,
                name=state.speakers[id].called,
                present=bool(turns),
                segments=len(turns) + sum(speaker.segments for speaker in family),
                seconds=round(seconds, DECIMALS),
                radios=_radios(family, turns),
                last_time=last.time,
                person=head.verified.person if head.verified else None,
                score=head.verified.score if head.verified else None,
                probability=head.verified.probability if head.verified else None,
                suggested_name=aliases[0][0] if aliases and not head.called else None,
            )
        )
    return known


def window_view(state: StreamState) -> list[WindowSegment]:
    return [
        WindowSegment(
            turn.id, turn.time, turn.duration, state.speakers.shown(turn.speaker).id, turn.voiceprint
        )
        for turn in state.window.values()
    ]


def _turns_by_speaker(state: StreamState, turns: Iterable[_Turn]) -> dict[str, list[_Turn]]:
    spoken, shown = defaultdict(list), _shown_ids(state)
    for turn in turns:
        spoken[shown[turn.speaker]].append(turn)
    return dict(spoken)


def _shown_ids(state: StreamState) -> dict[str, str]:
    return {id: state.speakers.shown(id).id for id in state.window.sizes}


def _radios(family: Sequence[SpeakerRecord], turns: Sequence[Turn | TurnSummary | EmbeddedTurn]) -> list[str]:
    heard_on = Counter(turn.radio_id for turn in turns if turn.radio_id is not None)
    for speaker in family:
        heard_on.update(speaker.radios)
    return [radio for radio, _ in heard_on.most_common(MAX_RADIOS)]


def _share(value: float) -> float:
    return round(float(value), DECIMALS)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
