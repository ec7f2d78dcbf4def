import errno
import json
import os
import shutil
import time

import pytest

from streamclust.errors import InputError
from streamclust.sources.recording import SessionRecorder
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.watch import PATIENCE_SECONDS, SETTLE_SECONDS, FolderWatcher
from tests.sources.recorders import START, call_path, ffmpeg, hiss, hiss_wav, metadata, write_call

WAV = hiss_wav(2)
CALL = metadata([0, 1])
A_WHILE = 3 * SETTLE_SECONDS
AGES = 2 * PATIENCE_SECONDS


class Keys(set):
    def has(self, key):
        return key in self

    def starting(self, prefix):
        return [key for key in self if key.startswith(prefix)]

    def change(self, add, drop):
        self.update(add)
        self.difference_update(drop)


class Watch:
    """A watcher on a clock of its own, driven as the daemon drives it."""

    def __init__(self, folder, since=None, seen=()):
        self.seen, self._now = Keys(seen), 0.0
        self.watcher = FolderWatcher(folder, Talkgroups(), since, self.seen)

    def run(self, seconds=A_WHILE):
        items = []
        for _ in range(round(seconds)):
            self._now += 1
            for found in self.watcher.poll(self._now):
                read = found.task()
                items += read if found.confirm() else []
                self.seen.update(found.keys)
                found.settled = True
        return items


def seconds(items):
    return [len(item.segment.samples()) / 8000 for item in items]


def test_a_call_is_read_once_whatever_is_written_beside_it_later(tmp_path):
    watch = Watch(tmp_path)
    assert watch.run() == []
    path = write_call(tmp_path, CALL, WAV)
    assert seconds(watch.run()) == [1, 1]
    for suffix in ".m4a", ".raw.wav":
        path.with_suffix(suffix).write_bytes(WAV)
    assert watch.run(AGES) == []
    path.unlink()
    assert watch.run(AGES) + Watch(tmp_path, seen=watch.seen).run(AGES) == []


@pytest.mark.parametrize("removed", [".json", ".wav"])
def test_what_the_recorder_leaves_of_a_call_is_not_a_new_call(tmp_path, removed):
    (tmp_path / "Fire 0800.json").write_text(json.dumps(CALL))
    (tmp_path / "Fire 0800.wav").write_bytes(WAV)
    watch = Watch(tmp_path)
    assert len(watch.run()) == 2
    (tmp_path / f"Fire 0800{removed}").unlink()
    assert watch.run(AGES) == []


def test_a_transcript_written_beside_a_file_does_not_make_it_new(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV)
    watch = Watch(tmp_path)
    assert len(watch.run()) == 1
    (tmp_path / "a.json").write_text('{"text": "hello"}')
    assert watch.run(AGES) == []


def test_each_stage_of_writing_a_call_is_waited_out(tmp_path):
    watch, text = Watch(tmp_path), json.dumps(CALL).encode()
    unfinalised = WAV[:4] + bytes(4) + WAV[8:40] + bytes(4) + WAV[44:9000]
    transmission = call_path(tmp_path, CALL, "").with_name(f"101-{START}_851012500.wav")
    transmission.write_bytes(WAV)
    stages = [(".json", b""), (".json", text[:30]), (".json", text)]
    stages += [(".wav", part) for part in (b"", WAV[:20], unfinalised, WAV[:9000])]
    for suffix, data in stages:
        call_path(tmp_path, CALL, suffix).write_bytes(data)
        assert watch.run() == []
    call_path(tmp_path, CALL, ".wav").write_bytes(WAV)
    assert seconds(watch.run(AGES)) == [1, 1]


def test_audio_that_is_synced_before_its_json_waits_for_it(tmp_path):
    watch = Watch(tmp_path)
    call_path(tmp_path, CALL, ".wav").write_bytes(WAV)
    assert watch.run() == []
    write_call(tmp_path, CALL, WAV)
    assert seconds(watch.run()) == [1, 1]


@pytest.mark.parametrize("layout", [(), ("-movflags", "+faststart")])
def test_a_half_written_m4a_is_waited_for(tmp_path, layout):
    path, watch = tmp_path / "a.m4a", Watch(tmp_path)
    whole = ffmpeg(hiss(2), *layout, to=path)
    path.write_bytes(whole[: len(whole) // 2])
    assert watch.run() == []
    path.write_bytes(whole)
    assert [item.segment.audio for item in watch.run()] == [whole]


def test_a_growing_mp3_is_left_until_it_stops(tmp_path):
    whole, watch = ffmpeg(hiss(4), "-f", "mp3"), Watch(tmp_path)
    for tenths in range(1, 11):
        (tmp_path / "20270115_080000_County_N_C__TO_101.mp3").write_bytes(whole[: len(whole) * tenths // 10])
        assert watch.run(1) == []
    assert [(item.stream, item.segment.audio) for item in watch.run()] == [("County-101", whole)]


def test_an_airband_file_is_read_in_full_once_it_is_renamed(tmp_path):
    draft, watch = tmp_path / "tower_20270115_080000.mp3.tmp", Watch(tmp_path)
    draft.write_bytes(ffmpeg(hiss(4), "-q:a", "5", "-f", "mp3"))
    assert watch.run(AGES) == []
    draft.rename(draft.with_suffix(""))
    assert seconds(watch.run()) == [pytest.approx(4, abs=0.3)]


def test_a_wav_that_is_never_finalised_is_read_in_the_end(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV[:40] + bytes(4) + WAV[44:])
    assert seconds(Watch(tmp_path).run(AGES)) == [2]


def test_a_call_without_audio_is_reported_and_read_if_the_audio_still_comes(tmp_path):
    watch, path = Watch(tmp_path), write_call(tmp_path, CALL, WAV)
    path.unlink()
    assert [label.status for label in watch.run(AGES)] == ["rejected"]
    path.write_bytes(WAV)
    assert seconds(watch.run()) == [1, 1]


def test_it_starts_from_a_moment_and_a_restart_takes_up_what_came_meanwhile(tmp_path):
    (tmp_path / "old.wav").write_bytes(WAV)
    time.sleep(0.05)  # the file system's clock is coarse
    since = time.time()
    time.sleep(0.05)
    (tmp_path / "new.wav").write_bytes(WAV)
    first = Watch(tmp_path, since)
    assert [item.segment.id for item in first.run()] == ["new"]
    shutil.copy2(tmp_path / "old.wav", tmp_path / "copied in with its old date.wav")
    assert [item.segment.id for item in Watch(tmp_path, since, first.seen).run()] == [
        "copied in with its old date"
    ]
    assert len(Watch(tmp_path).run()) == 3


def test_a_folder_that_was_quiet_for_hours_repeats_nothing(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV)
    watch = Watch(tmp_path)
    assert len(watch.run(8000)) == 1
    (tmp_path / "b.wav").write_bytes(WAV)
    assert [item.segment.id for item in watch.run()] == ["b"]


def test_a_folder_that_is_away_for_a_time_loses_and_repeats_nothing(tmp_path, caplog):
    share = tmp_path / "share"
    write_call(share, CALL, WAV)
    watch = Watch(share)
    assert len(watch.run()) == 2
    share.rename(tmp_path / "away")
    assert watch.run() == watch.watcher.gone(watch.seen) == []
    assert watch.watcher.problem == f"cannot watch '{share}': No such file or directory"
    assert caplog.text.count("cannot watch") == 1
    (tmp_path / "away" / "b.wav").write_bytes(WAV)
    (tmp_path / "away").rename(share)
    assert [item.segment.id for item in watch.run()] == ["b"]
    assert watch.watcher.problem is None


def test_only_the_keys_of_removed_files_may_be_dropped(tmp_path):
    write_call(tmp_path, CALL, WAV)
    for name in "kept 100%.wav", "removed.wav":
        (tmp_path / name).write_bytes(WAV)
    watch = Watch(tmp_path)
    watch.run()
    (tmp_path / "removed.wav").unlink()
    assert watch.watcher.gone(watch.seen) == [key for key in watch.seen if "removed.wav" in key] != []


def test_no_key_is_dropped_while_a_share_does_not_answer(tmp_path, monkeypatch):
    def stale(*_, **__):
        raise OSError(errno.ESTALE, "Stale file handle")

    (tmp_path / "a.wav").write_bytes(WAV)
    watcher = Watch(tmp_path).watcher
    with monkeypatch.context() as outage:
        for call in "stat", "listdir", "scandir":
            outage.setattr(os, call, stale)
        gone = watcher.gone(["a.wav"])
    assert gone == []


def test_our_own_recording_is_not_fed_back(tmp_path):
    SessionRecorder(tmp_path / "recorded", 10**6).close()
    (tmp_path / "recorded" / "0000000001.wav").write_bytes(WAV)
    assert Watch(tmp_path).run(AGES) == []


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        Watch(tmp_path / "absent")


def ids(items):
    return [item.segment.id for item in items]


def later():
    time.sleep(0.02)  # the file system's clock is coarse
    moment = time.time()
    time.sleep(0.02)
    return moment


def test_a_file_that_is_written_over_is_read_and_one_that_is_touched_is_not(tmp_path):
    path, watch = tmp_path / "latest.wav", Watch(tmp_path)
    path.write_bytes(WAV)
    assert len(watch.run()) == 1
    os.utime(path, (1, 1))
    assert watch.run() + Watch(tmp_path, seen=watch.seen).run() == []
    other = hiss_wav(2, seed=1)
    path.write_bytes(other)
    assert [item.segment.audio for item in Watch(tmp_path, seen=watch.seen).run()] == [other]


def test_twins_in_two_folders_are_both_read(tmp_path):
    watch = Watch(tmp_path)
    for node in "1001", "1002":
        path = tmp_path / node / "20270115080040.WAV"
        path.parent.mkdir()
        path.write_bytes(WAV)
        os.utime(path, (1, 1))
        assert [item.stream for item in watch.run()] == [f"allstar-{node}"]


def test_a_call_that_is_moved_while_it_waits_its_turn_is_read_at_its_new_place(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV)
    watch = Watch(tmp_path)
    assert watch.run(SETTLE_SECONDS) == []
    (found,) = watch.watcher.poll(SETTLE_SECONDS + 1)
    (tmp_path / "a.wav").rename(tmp_path / "b.wav")
    assert (found.confirm(), found.keys) == (False, [])
    found.settled = True
    assert ids(watch.run(AGES)) == ["b"]


def test_a_call_that_waits_its_turn_for_hours_is_found_once(tmp_path):
    (tmp_path / "a.wav").write_bytes(WAV)
    watcher = Watch(tmp_path).watcher
    assert sum(len(watcher.poll(now)) for now in range(0, 8000, 4)) == 1
    (tmp_path / "b.wav").write_bytes(WAV)
    assert [ids(found.task()) for now in range(8000, 8100) for found in watcher.poll(now)] == [["b"]]


def test_an_mp3_that_pauses_within_a_frame_is_waited_for(tmp_path):
    whole, watch = ffmpeg(hiss(4), "-f", "mp3"), Watch(tmp_path)
    (tmp_path / "a.mp3").write_bytes(whole[:2000])
    assert watch.run(10) == []
    (tmp_path / "a.mp3").write_bytes(whole)
    assert [item.segment.audio for item in watch.run(5)] == [whole]


def test_an_archive_that_is_mounted_after_the_first_poll_is_still_old(tmp_path):
    for name in "share", "mount":
        (tmp_path / name).mkdir()
    (tmp_path / "share" / "old.wav").write_bytes(WAV)
    watch = Watch(tmp_path / "mount", later())
    assert watch.run() == []
    (tmp_path / "share" / "new.wav").write_bytes(WAV)
    (tmp_path / "share").rename(tmp_path / "mount")
    assert ids(watch.run()) == ["new"]


def test_an_unreadable_folder_is_a_problem_and_its_archive_stays_old_once_it_opens(tmp_path, monkeypatch):
    locked, scandir = tmp_path / "locked", os.scandir
    locked.mkdir()
    (locked / "old.wav").write_bytes(WAV)
    watch = Watch(tmp_path, later())

    def refusing(path):
        if path == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as outage:
        outage.setattr(os, "scandir", refusing)
        assert watch.run() == []
        assert watch.watcher.problem == f"cannot watch '{locked}': Permission denied"
    (locked / "old.wav").chmod(0o644)
    (locked / "new.wav").write_bytes(WAV)
    assert (ids(watch.run()), watch.watcher.problem) == (["new"], None)


def test_what_was_there_before_is_stored_once_the_disk_has_room(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("the disk is full")

    (tmp_path / "old.wav").write_bytes(WAV)
    watch = Watch(tmp_path, later())
    with monkeypatch.context() as outage:
        outage.setattr(Keys, "change", full)
        assert watch.run() == []
        assert "the disk is full" in watch.watcher.problem
    assert watch.run() == []
    (tmp_path / "old.wav").chmod(0o600)
    assert Watch(tmp_path, 1.0, watch.seen).run() == []


def test_files_that_are_no_audio_are_counted_aloud(tmp_path, caplog):
    for name in "a.sln", "b.SLN", "notes", ".hidden", "c.wav":
        (tmp_path / name).write_bytes(WAV)
    assert ids(Watch(tmp_path).run()) == ["c"]
    (line,) = caplog.messages
    assert "passed over 3 files with no known audio suffix (2 .sln, 1 with no suffix)" in line
