import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from streamclust import Method, Segment
from streamclust.quality.purity import purities
from tests import speech
from tests.stream.talk import new_stream, segment, speaker_of, talk
from tests.synthetic import turn, turn_wav


def clusterings(events):
    return [event for event in events if event.type == "clustering"]


def short_turns(voices, count, seconds, turn=turn):
    return [Segment(turn(v, number, seconds), f"{v}/{number}") for number in range(count) for v in voices]


def test_three_voices_become_three_speakers():
    stream = new_stream()
    last = talk(stream, [0, 1, 2], range(8))[-1]
    assert len({speaker_of(stream, voice) for voice in range(3)}) == 3
    assert [(entry.segments, entry.seconds) for entry in last.speakers] == [(8, 32.0)] * 3
    assert (last.method, len(last.speakers)) in [(each.method, each.clusters) for each in last.candidates]


@pytest.mark.parametrize("method", Method)
def test_the_same_input_gives_the_same_output(method):
    one, other = (talk(new_stream(method=method, window=10), [0, 1], range(7)) for _ in range(2))
    assert [event.to_json() for event in one] == [event.to_json() for event in other]


def test_a_subscriber_who_follows_the_corrections_holds_the_labels():
    """Short turns and a small window, so that there is much to correct."""
    stream, told, ended, corrections = new_stream(window=40), {}, set(), 0
    for event in (event for each in short_turns(range(8), 20, 1.0) for event in stream.feed(each)):
        if event.type == "label":
            told[event.id] = event.speaker
            assert event.speaker not in ended
            continue
        assert event.changed == {id: speaker for id, speaker in event.labels.items() if told[id] != speaker}
        assert len(event.labels) <= 40
        assert {entry.speaker: entry.segments for entry in event.speakers} == Counter(event.labels.values())
        known = {each.speaker for each in stream.speakers()}
        ended |= event.retired.keys()
        assert not ended & known
        assert {told[id] for id in event.labels} <= known | ended
        assert set(event.retired.values()) <= known | {None}
        told |= event.changed
        corrections += len(event.changed)
    assert corrections


def test_reclustering_is_frequent_at_first_then_by_a_share_of_the_window_also_when_it_is_full():
    stream, due_at = new_stream(window=40, growth=0.25), []
    for count, each in enumerate(short_turns([0, 1], 40, 2.0), 1):
        due_at += [count] * len(clusterings(stream.feed(each)))
    gaps = [later - earlier for earlier, later in pairwise([0, *due_at])]
    assert gaps == sorted(gaps)
    assert (gaps[0], gaps[-2:]) == (4, [10, 10])


def test_a_stream_that_has_heard_nothing_or_one_word_still_gives_a_clustering():
    stream = new_stream()
    empty = stream.recluster()
    assert (empty.revision, empty.labels, empty.speakers, empty.quality.usable) == (1, {}, [], False)
    assert stream.add(Segment(turn(0, 2, 0.7), "word")).status == "labelled"
    one = stream.recluster()
    assert (one.revision, one.labels, one.quality.usable) == (2, {"word": "S1"}, False)
    assert empty.quality.reason
    assert one.quality.reason


def test_labels_go_on_while_a_job_runs_and_the_next_clustering_covers_them():
    stream = new_stream(window=14)
    for each in short_turns([0, 1], 6, 4.0):
        stream.add(each)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(stream.plan().run)
        late = [stream.add(segment(voice, number)) for number in (6, 7) for voice in (0, 1, 2)]
        event = stream.apply(running.result())
    assert list(event.labels) == [f"{voice}/{number}" for number in range(2, 6) for voice in (0, 1)]
    assert stream.waiting == len(late)
    before = [speaker_of(stream, voice) for voice in (0, 1)]
    assert list(stream.recluster().labels) == [*event.labels, *(label.id for label in late)]
    assert [speaker_of(stream, voice) for voice in (0, 1)] == before
    assert speaker_of(stream, 2) not in before


def test_a_job_whose_whole_window_has_gone_by_leaves_the_stream_sound():
    stream = new_stream(window=4, gallery=0)
    talk(stream, [0], range(4))
    job = stream.plan()
    for number in range(4):
        stream.add(segment(1, number))
    assert stream.apply(job.run()).labels == {}
    talk(stream, [0], range(4, 8))
    assert speaker_of(stream, 0) != "S1"


def test_a_result_that_an_action_has_overtaken_is_dropped():
    stream = new_stream()
    talk(stream, [0, 1], range(4))
    job, speaker = stream.plan(), speaker_of(stream, 0)
    stream.forget(speaker)
    assert stream.apply(job.run()) is None
    assert speaker not in stream.clustering.labels.values()


def test_speaker_actions_do_not_change_what_later_reclusterings_find():
    def final_labels(renames):
        stream = new_stream()
        for number, each in enumerate(short_turns(range(8), 12, 1.0)):
            stream.feed(each)
            for _ in range(renames * (number == 20)):
                stream.name_speaker(stream.speakers()[0].speaker, None)
        return stream.plan().number, stream.recluster().labels

    assert final_labels(0) == final_labels(1) == final_labels(2)


def test_the_window_view_agrees_with_the_clustering():
    stream = new_stream(window=6)
    last = talk(stream, [0, 1], range(4), time=5.0)[-1]
    view = stream.window()
    assert {each.id: each.speaker for each in view} == last.labels
    assert {(each.time, each.duration, each.voiceprint.segments) for each in view} == {(5.0, 4.0, 1)}


def test_sub_second_clips_make_no_crowd_of_phantom_speakers():
    stream = new_stream()
    for each in short_turns([0, 1], 100, 0.6, speech.turn):
        stream.feed(each)
    assert 2 <= len(stream.recluster().speakers) <= 6
    assert len(stream.speakers()) <= 6


def test_speakers_do_not_drift_together_over_many_windows():
    stream, final = new_stream(window=24), {}
    for event in clusterings(talk(stream, range(4), range(22))):
        final |= event.labels
    assert purities(list(final.values()), [id[0] for id in final]).k > 0.93


def test_the_packages_example_runs_and_importing_the_package_alone_is_light(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.wav").write_bytes(turn_wav(number % 2, number))
    program = """
import sys, streamclust
assert "numpy" not in sys.modules
assert all(getattr(streamclust, name).__name__ == name for name in streamclust.__all__)
exec("from pathlib import Path; paths = sorted(Path().glob('*.wav'))" + streamclust.__doc__.split(".", 1)[1])
"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    speakers = re.findall(r"S\d+", ran.stdout)
    assert (speakers, len(set(speakers))) == (speakers[:2] * 4, 2)
    assert "k_low=" in ran.stdout
