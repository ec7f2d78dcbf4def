"""Which speaker id each new cluster gets.

An id goes where most of its segments went. Where several ids meet, the one that was given out most often
stays, so that as many first labels as possible still stand. An id with a past or a name asks for more:
the voices themselves must agree.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from streamclust.arrays import Floats
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.speakers.gallery import SpeakerRecord

SameVoice: TypeAlias = Callable[[Sequence[Voiceprint], Sequence[Voiceprint]], Floats]

# A voice that is not in the window gets its id back on arrival only when this sure. Otherwise it starts
# under a new id, and a re-clustering that has heard more of it may still hand the old one back.
RETURN_CONFIDENCE = 0.97
# Log likelihood ratios of "one voice" against "two".
SAME_VOICE = 7.0  # to join two ids; picking one of n voices takes log(n) more
RETURNED_VOICE = 7.0  # below it, a returning id is taken back from the segments that got it
OTHER_VOICE = 0.0  # below it, another voice has crept in under an id that never left
SETTLED_SEGMENTS = 5  # from before the window, for a voiceprint that can show this
# Every stray turn is tried against every name, and a stock phrase sounds alike from anyone. So a turn or
# two need twenty times the odds, and less speech than this proves nothing.
_FEW_TURNS, _FEW_TURNS_MARGIN, _PROVING_SECONDS = 3, np.log(20), 1.2


class Turn(Protocol):
    """A labelled segment of the window."""

    @property
    def id(self) -> str: ...
    @property
    def sequence(self) -> int: ...
    @property
    def speaker(self) -> str: ...
    @property
    def first_speaker(self) -> str: ...
    @property
    def voiceprint(self) -> Voiceprint: ...
    @property
    def pinned(self) -> bool: ...


class Names(NamedTuple):
    """Ids that carry a name. Only the verifier can say that a voice is theirs."""

    ids: Set[str]
    scores: SameVoice  # of voices that were heard against those that are known
    needed: float

    def margins(self, heard: Sequence[Voiceprint], known: Sequence[Voiceprint]) -> Floats:
        """(heard, known): by how far the scores pass what it takes to get a name."""
        seconds, segments = np.array([(each.speech_seconds, each.segments) for each in heard]).T
        extra = np.where(seconds < _PROVING_SECONDS, np.inf, _FEW_TURNS_MARGIN * (segments < _FEW_TURNS))
        margins: Floats = self.scores(heard, known) - (self.needed + extra[:, None])
        return margins


@dataclass
class Match:
    labels: dict[str, str] = field(default_factory=dict)  # by turn; a new speaker has a stand-in id
    moved: dict[str, str] = field(default_factory=dict)  # ids that lost their segments, and to whom
    merged: dict[str, str] = field(default_factory=dict)  # those of them that end


@dataclass
class _Cluster:
    turns: list[Turn] = field(default_factory=list)
    claimants: list[SpeakerRecord] = field(default_factory=list)  # the ids that have their larger part here
    owner: SpeakerRecord | None = None
    absorbed: list[SpeakerRecord] = field(default_factory=list)
    apart: list[SpeakerRecord] = field(default_factory=list)  # curated ids that keep their own turns

    def voiceprint(self, without: str | None = None) -> Voiceprint:
        return Voiceprint.pool([turn.voiceprint for turn in self.turns if turn.speaker != without])

    def voiceprint_of(self, speaker: str) -> Voiceprint:
        return Voiceprint.pool([turn.voiceprint for turn in self.turns if turn.speaker == speaker])

    def has_pinned(self, speaker: SpeakerRecord) -> bool:
        return any(turn.pinned and turn.speaker == speaker.id for turn in self.turns)

    def first_labels(self, speaker: SpeakerRecord) -> int:
        return sum(turn.first_speaker == speaker.id for turn in self.turns)


def match_ids(
    turns: Sequence[Turn],
    labels: Sequence[int],
    speakers: Mapping[str, SpeakerRecord],
    curated: Collection[str],
    same_voice: SameVoice,
    names: Names,
) -> Match:
    """`labels` holds each turn's new cluster; `curated` the ids that a user has had a say in."""
    clusters = _gather(turns, labels, speakers, same_voice)
    present = {turn.speaker for turn in turns}
    awaited = [past for id in sorted(names.ids - present) if (past := speakers[id].voiceprint)]
    clusters += [rescued for cluster in clusters for rescued in _rescue(cluster, awaited, names)]
    strangers = _strangers(clusters, same_voice, names)
    for cluster in clusters:
        _choose_owner(cluster, strangers, curated, same_voice, names)
    placed = {
        speaker.id for each in clusters for speaker in (each.owner, *each.absorbed, *each.apart) if speaker
    }
    gallery = [speaker for speaker in speakers.values() if speaker.id not in placed and not speaker.dormant]
    _welcome_back(clusters, gallery, curated, same_voice, names)

    match = Match()
    owners = {cluster.owner.id for cluster in clusters if cluster.owner}
    for number, cluster in enumerate(clusters):
        id = cluster.owner.id if cluster.owner else f"new {number}"
        apart = {speaker.id for speaker in cluster.apart}
        match.labels |= {turn.id: turn.speaker if turn.speaker in apart else id for turn in cluster.turns}
        match.moved |= {speaker.id: id for speaker in cluster.claimants if speaker.id not in owners | apart}
        match.merged |= {speaker.id: id for speaker in cluster.absorbed}
    match.labels |= {turn.id: match.merged.get(turn.speaker, turn.speaker) for turn in turns if turn.pinned}
    return match


def _gather(
    turns: Sequence[Turn], labels: Sequence[int], speakers: Mapping[str, SpeakerRecord], same_voice: SameVoice
) -> list[_Cluster]:
    clusters: dict[int, _Cluster] = defaultdict(_Cluster)
    parts: dict[str, dict[int, list[Voiceprint]]] = defaultdict(lambda: defaultdict(list))
    for turn, label in zip(turns, labels, strict=True):
        clusters[label].turns.append(turn)
        parts[turn.speaker][label].append(turn.voiceprint)
    for id, split in parts.items():
        sizes = {label: len(part) for label, part in split.items()}
        if len(split) > 1 and (past := speakers[id].voiceprint):
            # Its past counts for the part that sounds like it, if the largest is plainly someone else.
            pools = [Voiceprint.pool(part) for part in split.values()]
            scores = dict(zip(split, same_voice([past], pools)[0], strict=True))
            largest, likeliest = max(split, key=sizes.__getitem__), max(split, key=scores.__getitem__)
            if scores[largest] < OTHER_VOICE and scores[likeliest] >= SAME_VOICE:
                sizes[likeliest] += past.segments
        # Of equal parts, the smaller cluster is less likely to be another's; then the oldest wins.
        home = max(sizes, key=lambda label: (sizes[label], -len(clusters[label].turns)))
        clusters[home].claimants.append(speakers[id])
    return list(clusters.values())


def _rescue(cluster: _Cluster, awaited: Sequence[Voiceprint], names: Names) -> list[_Cluster]:
    """Take out of a cluster the young ids that are an absent named voice, and not the cluster's own."""
    sizes, rescued = Counter(turn.speaker for turn in cluster.turns), []
    for speaker in list(cluster.claimants) if awaited else ():
        if speaker.voiceprint or not _FEW_TURNS <= sizes[speaker.id] < max(sizes.values()):
            continue
        *named, at_home = names.margins(
            [cluster.voiceprint_of(speaker.id)], [*awaited, cluster.voiceprint(speaker.id)]
        )[0]
        if at_home < 0 <= max(named):
            rescued.append(
                _Cluster([turn for turn in cluster.turns if turn.speaker == speaker.id], [speaker])
            )
            cluster.turns = [turn for turn in cluster.turns if turn.speaker != speaker.id]
            cluster.claimants.remove(speaker)
    return rescued


def _strangers(clusters: Sequence[_Cluster], same_voice: SameVoice, names: Names) -> set[str]:
    """The ids whose past is not the voice of the cluster that they claim."""
    claims = [
        (speaker, speaker.voiceprint, cluster.voiceprint())
        for cluster in clusters
        for speaker in cluster.claimants
        if speaker.voiceprint
        and (speaker.away or speaker.segments >= SETTLED_SEGMENTS or speaker.id in names.ids)
        and not cluster.has_pinned(speaker)
    ]
    if not claims:
        return set()
    _, pasts, presents = zip(*claims, strict=True)
    strangers = set()
    for (speaker, past, present), score in zip(claims, same_voice(pasts, presents).diagonal(), strict=True):
        if speaker.id in names.ids:
            unlike = (names.margins if speaker.away else names.scores)([present], [past]).item() < 0
        else:
            unlike = score < (RETURNED_VOICE if speaker.away else OTHER_VOICE)
        if unlike:
            strangers.add(speaker.id)
    return strangers


def _choose_owner(
    cluster: _Cluster,
    strangers: Collection[str],
    curated: Collection[str],
    same_voice: SameVoice,
    names: Names,
) -> None:
    def agrees(speaker: SpeakerRecord) -> bool:
        own = [turn.voiceprint for turn in cluster.turns if turn.speaker == speaker.id]
        known = speaker.voiceprint or Voiceprint.pool(own)
        others = cluster.voiceprint(without=speaker.id)
        if speaker.id in names.ids:
            return bool(names.margins([others], [known])[0, 0] >= 0)
        return bool(same_voice([known], [others])[0, 0] >= SAME_VOICE)

    def earns_name(speaker: SpeakerRecord, owner: SpeakerRecord) -> bool:
        """A speaker of several turns does not get a name just by falling into the named one's cluster."""
        if owner.id not in names.ids or sizes[speaker.id] < _FEW_TURNS:
            return True
        own, named = (cluster.voiceprint_of(each.id) for each in (speaker, owner))
        return bool(names.margins([own], [named])[0, 0] >= 0)

    def rank(speaker: SpeakerRecord) -> tuple[bool, bool, bool, int]:
        given = speaker.segments + cluster.first_labels(speaker)
        return speaker.id in curated, speaker.merged_into is None, speaker.name is not None, given

    claimants = [speaker for speaker in cluster.claimants if speaker.id not in strangers]
    if not claimants:
        return
    sizes = Counter(turn.speaker for turn in cluster.turns)
    largest = max(claimants, key=lambda speaker: sizes[speaker.id])
    contenders = []
    for speaker in claimants:
        if speaker is largest or not (speaker.voiceprint or speaker.id in curated) or agrees(speaker):
            contenders.append(speaker)
        elif speaker.id in curated and (not speaker.away or cluster.has_pinned(speaker)):
            cluster.apart.append(speaker)
    owner = cluster.owner = max(contenders, key=rank)
    for speaker in contenders:
        if speaker is not owner:
            same_family = speaker.merged_into == (owner.merged_into or owner.id)
            apart = not same_family and (speaker.id in curated or not earns_name(speaker, owner))
            (cluster.apart if apart else cluster.absorbed).append(speaker)


def _welcome_back(
    clusters: Sequence[_Cluster],
    gallery: Sequence[SpeakerRecord],
    curated: Collection[str],
    same_voice: SameVoice,
    names: Names,
) -> None:
    """Give old ids to clusters without a past: one segment is often too short to know a voice by."""
    young = [
        each for each in clusters if not (each.owner and (each.owner.voiceprint or each.owner.id in curated))
    ]
    remembered = [(speaker, speaker.voiceprint) for speaker in gallery if speaker.voiceprint]
    if not young or not remembered:
        return
    heard, known = [each.voiceprint() for each in young], [past for _, past in remembered]
    scores = same_voice(heard, known) - (SAME_VOICE + np.log(len(known)))
    if named := [column for column, (speaker, _) in enumerate(remembered) if speaker.id in names.ids]:
        scores[:, named] = names.margins(heard, [known[column] for column in named])
    while scores.max() >= 0:
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        cluster, (speaker, _) = young[row], remembered[column]
        scores[row, column] = -np.inf
        # A few strays that shared the window with this cluster have not come back, and do not outrank it.
        strays = speaker.sequence > cluster.turns[0].sequence and speaker.segments < len(cluster.turns)
        if speaker.id in curated or not strays:
            cluster.absorbed += [cluster.owner] if cluster.owner else []
            cluster.owner = speaker
            scores[row, :] = scores[:, column] = -np.inf
