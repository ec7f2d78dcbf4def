"""A stream's memory as others see it: events, the list of speakers and the window."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.stream.events import Candidate, ClusteringEvent, LabelEvent, Part, Quality, Speaker
from streamclust.stream.job import Result
from streamclust.stream.memory import Memory
from streamclust.stream.rows import Receipt, Turn, Voice
from streamclust.stream.segment import Segment
from streamclust.stream.speakers import KnownSpeaker
from streamclust.stream.voices import MAX_RADIOS

DECIMALS = 4
NO_QUALITY = Quality(k=0, acp=0, asp=0, k_low=0, usable=False, reason="the window holds no speech")


class WindowSegment(NamedTuple):
    id: str
    time: float | None
    duration: float
    speaker: str
    voiceprint: Voiceprint


def label_event(stream: str, memory: Memory, segment: Segment, receipt: Receipt) -> LabelEvent:
    voice = memory.voices.shown(receipt.speaker) if receipt.speaker else None
    source = segment.source
    if source.end is None and receipt.duration is not None:
        source = source.model_copy(update={"end": round(source.start + receipt.duration, DECIMALS)})
    return LabelEvent(
        stream=stream,
        id=receipt.id,
        sent_id=None if receipt.id == segment.sent_id else segment.sent_id,
        time=receipt.time,
        duration=_rounded(receipt.duration),
        speech_seconds=_rounded(receipt.speech_seconds),
        source=source,
        status=receipt.status,
        speaker=voice.id if voice else None,
        name=voice.name if voice else None,
        confidence=_rounded(receipt.confidence),
        parts=[_as_it_stands(memory, part, receipt) for part in receipt.parts] or None,
        revision=receipt.revision,
        reason=receipt.reason,
        duplicate_of=receipt.duplicate_of,
        radio_id=segment.radio_id,
        meta=segment.meta,
    )


def _as_it_stands(memory: Memory, part: Part, receipt: Receipt) -> Part:
    id = part.speaker or receipt.speaker or ""
    speaker = memory.voices.shown(id).id if id in memory.voices else memory.retired.get(id)
    return Part(start=round(part.start, DECIMALS), end=round(part.end, DECIMALS), speaker=speaker)


def clustering_event(stream: str, memory: Memory, result: Result, covered: Sequence[str]) -> ClusteringEvent:
    """The next revision, over the turns with the ids `covered`."""
    verdict, turns = result.verdict, [memory.window[id] for id in covered]
    labels = {turn.id: memory.voices.shown(turn.speaker).id for turn in turns}
    quality, speakers, candidates = NO_QUALITY, [], []
    if verdict and turns:
        shares = {name: _share(getattr(verdict, name)) for name in ("k", "acp", "asp", "k_low")}
        quality = Quality(**shares, usable=bool(verdict.usable), reason=verdict.reason)
        candidates = [
            Candidate(method=c.method, clusters=c.clusters, k=_share(c.k)) for c in verdict.candidates
        ]
        cluster = {
            turn.id: label for turn, label in zip(result.job.turns, verdict.labels.tolist(), strict=True)
        }
        spoken = _turns_by_speaker(memory, turns)
        speakers = [
            Speaker(
                speaker=id,
                name=memory.voices[id].name,
                segments=len(spoken[id]),
                seconds=round(sum(turn.duration for turn in spoken[id]), DECIMALS),
                purity=_share(verdict.purity[cluster[spoken[id][0].id]]),
                usable=verdict.speaker_reasons[cluster[spoken[id][0].id]] is None,
                reason=verdict.speaker_reasons[cluster[spoken[id][0].id]],
                radios=_radios(family, spoken[id]),
            )
            for id, family in memory.voices.families().items()
            if id in spoken
        ]
    return ClusteringEvent(
        stream=stream,
        revision=memory.revision + 1,
        method=str(verdict.method if verdict else memory.settings.method),
        quality=quality,
        speakers=speakers,
        labels=labels,
        changed={turn.id: labels[turn.id] for turn in turns if labels[turn.id] != turn.announced},
        retired=memory.retired,
        candidates=candidates,
    )


def known_speakers(memory: Memory) -> list[KnownSpeaker]:
    spoken, known = _turns_by_speaker(memory, memory.window.values()), []
    for id, family in memory.voices.families().items():
        turns = spoken.get(id, [])
        last = turns[-1] if turns else max(family, key=lambda voice: voice.sequence)
        seconds = sum(turn.duration for turn in turns) + sum(voice.seconds for voice in family)
        known.append(
            KnownSpeaker(
                speaker=id,
                name=memory.voices[id].name,
                present=bool(turns),
                segments=len(turns) + sum(voice.segments for voice in family),
                seconds=round(seconds, DECIMALS),
                radios=_radios(family, turns),
                last_time=last.time,
            )
        )
    return known


def window_view(memory: Memory) -> list[WindowSegment]:
    return [
        WindowSegment(
            turn.id, turn.time, turn.duration, memory.voices.shown(turn.speaker).id, turn.voiceprint
        )
        for turn in memory.window.values()
    ]


def _turns_by_speaker(memory: Memory, turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    spoken = defaultdict(list)
    for turn in turns:
        spoken[memory.voices.shown(turn.speaker).id].append(turn)
    return dict(spoken)


def _radios(family: Sequence[Voice], turns: Sequence[Turn]) -> list[str]:
    heard_on = Counter(turn.radio_id for turn in turns if turn.radio_id is not None)
    for voice in family:
        heard_on.update(voice.radios)
    return [radio for radio, _ in heard_on.most_common(MAX_RADIOS)]


def _share(value: float) -> float:
    return round(float(value), DECIMALS)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS)
