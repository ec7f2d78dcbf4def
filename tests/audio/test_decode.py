import io
import subprocess

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclust.audio.decode import decode, decode_chunks
from streamclust.audio.wav import wav_bytes
from streamclust.errors import AudioError
from streamclust.sources.session import read_session
from tests.programs import ffmpeg
from tests.sources import recorders

TONE = wav_bytes(0.5 * np.sin(2 * np.pi * 440 * np.arange(16000) / 8000))


@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [
        ("wav", 192000, 2),
        ("flac", 16000, 1),
        ("mp3", 44100, 2),
        ("m4a", 32000, 1),
        ("aac", 16000, 1),
        ("opus", 48000, 1),
        ("webm", 48000, 2),
    ],
)
def test_every_format_and_rate_comes_out_at_8_khz_mono(tmp_path, suffix, rate, channels):
    path = tmp_path / f"tone.{suffix}"
    options = ["-v", "error", "-i", "-", "-ar", str(rate), "-ac", str(channels)]
    subprocess.run([ffmpeg(), *options, path], input=TONE, check=True)
    samples = decode(path.read_bytes())
    assert len(samples) == pytest.approx(16000, abs=1200)
    assert np.abs(np.fft.rfft(samples[2000:10000])).argmax() == 440


@pytest.mark.parametrize("container", ["mp3", "flac", "adts"])
def test_a_file_that_was_cut_off_keeps_its_sound(container):
    command = [ffmpeg(), "-v", "error", "-i", "-", "-f", container, "-"]
    whole = subprocess.run(command, input=TONE, check=True, capture_output=True).stdout
    assert len(decode(whole[:-150] + bytes(2000))) > 13000


@pytest.mark.parametrize("suffix", ["m4a", "opus"])
def test_what_follows_damage_keeps_its_time(tmp_path, suffix):
    hiss = np.random.default_rng(0).normal(0, 0.02, 160_000)
    hiss[152_000:152_400] *= 12
    subprocess.run(
        [ffmpeg(), "-v", "error", "-i", "-", tmp_path / f"a.{suffix}"], input=wav_bytes(hiss), check=True
    )
    data = bytearray((tmp_path / f"a.{suffix}").read_bytes())
    tenth = len(data) // 10
    data[4 * tenth : 5 * tenth] = bytes(tenth)
    assert 120_000 + np.abs(decode(bytes(data))[120_000:]).argmax() == pytest.approx(152_200, abs=400)


def test_files_of_two_rates_that_were_joined_are_both_heard():
    commands = (
        [ffmpeg(), "-v", "error", "-i", "-", "-ar", rate, "-ac", channels, "-f", "mp3", "-"]
        for rate, channels in (("22050", "1"), ("44100", "2"))
    )
    joined = b"".join(
        subprocess.run(each, input=TONE, check=True, capture_output=True).stdout for each in commands
    )
    assert len(decode(joined)) == pytest.approx(32000, abs=2000)


def test_a_wav_that_was_written_on_after_its_header_is_heard_to_its_end():
    assert len(decode(TONE + TONE[44:])) == 32000
    assert len(decode(TONE + b"TAG" + bytes(125))) == 16000


def test_pcm_at_the_working_rate_comes_out_as_the_resampler_would_give_it():
    command = [ffmpeg(), "-v", "error", "-i", "-", "-c:a", "pcm_f32le", "-f", "wav", "-"]
    as_floats = subprocess.run(command, input=TONE, check=True, capture_output=True).stdout
    assert np.array_equal(decode(TONE), decode(as_floats))


def test_a_playlist_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # ffmpeg would follow a relative name even in its safe mode
    (tmp_path / "tone.wav").write_bytes(TONE)
    with pytest.raises(AudioError, match="not audio"):
        decode(b"ffconcat version 1.0\nfile tone.wav\n")


def test_audio_past_the_limit_is_refused():
    with pytest.raises(AudioError, match="longer than the limit of 1 s"):
        decode(TONE, max_seconds=1)


@settings(max_examples=150)
@given(st.dictionaries(st.integers(0, 60), st.integers(0, 255), max_size=4), st.integers(0, 3000))
def test_a_damaged_file_gives_samples_or_an_audio_error(damage, length):
    data = bytes(damage.get(place, byte) for place, byte in enumerate(TONE[:length]))
    try:
        samples = decode(data)
    except AudioError as error:
        assert str(error)
    else:
        assert samples.ndim == 1 and np.isfinite(samples).all()


def assert_is_the_tone(samples):
    spectrum = np.abs(np.fft.rfft(samples[2000:10000]))
    assert (spectrum.argmax(), spectrum.max() > 400) == (440, True)


@pytest.mark.parametrize("pan", ["stereo|c0=c0|c1=-1*c0", "2.1|c2=c0", "5.1|c3=c0", "7.1|c6=c0|c7=-1*c0"])
def test_sound_on_any_channel_and_of_any_polarity_is_heard(pan):
    assert_is_the_tone(decode(recorders.ffmpeg(decode(TONE), "-af", f"pan={pan}", "-f", "wav")))


def test_the_default_track_is_the_one_that_is_heard(tmp_path):
    tracks = ["-f", "lavfi", "-i", "anullsrc=d=2", "-map", "1", "-map", "0", "-c:a", "flac"]
    default = ["-disposition:0", "0", "-disposition:1", "default"]
    assert_is_the_tone(decode(recorders.ffmpeg(decode(TONE), *tracks, *default, to=tmp_path / "a.mka")))


@pytest.mark.parametrize(
    "suffix", ["gsm", "ac3", "tta", "voc", "mp2", "mkv", "mov", "avi", "flv", "mpg", "ts"]
)
def test_other_containers_in_a_folder_are_heard(tmp_path, suffix):
    video = (
        ["-f", "lavfi", "-i", "testsrc=d=2"] if suffix in ("mkv", "mov", "avi", "flv", "mpg", "ts") else []
    )
    rate = "8000" if suffix == "gsm" else "44100"
    recorders.ffmpeg(decode(TONE), *video, "-ar", rate, to=tmp_path / f"a.{suffix}")
    (item,) = read_session(tmp_path)
    assert_is_the_tone(item.segment.samples())


@pytest.mark.parametrize(
    "noise", [bytes, lambda count: np.random.default_rng(0).bytes(count)], ids=["zeros", "noise"]
)
@pytest.mark.parametrize(
    "options", [("-f", "mp3"), ("-ar", "44100", "-f", "mp3"), ("-q:a", "5", "-f", "mp3")]
)
def test_what_follows_damage_keeps_its_time_where_there_are_no_timestamps(options, noise):
    hiss = np.random.default_rng(0).normal(0, 0.02, 160_000)
    hiss[152_000:152_400] *= 12
    whole = recorders.ffmpeg(hiss, *options)
    tenth = len(whole) // 10
    damaged = whole[: 4 * tenth] + noise(tenth) + whole[5 * tenth :]
    before, after = (np.abs(decode(data)[120_000:]).argmax() for data in (whole, damaged))
    assert after == pytest.approx(before, abs=800)


def test_raw_aac_is_heard_beyond_a_long_hole():
    whole = recorders.ffmpeg(recorders.hiss(20), "-f", "adts")
    assert len(decode(whole[:30_000] + bytes(10_000) + whole[40_000:])) > 18 * 8000


def test_a_tag_between_joined_files_is_not_taken_for_damage():
    mp3 = recorders.ffmpeg(decode(TONE), "-metadata", f"comment={'x' * 20_000}", "-f", "mp3")
    assert len(decode(mp3 + mp3)) == pytest.approx(2 * len(decode(mp3)), abs=800)


@pytest.mark.parametrize("rate", [1, 10**9])
def test_an_absurd_sample_rate_is_refused(rate):
    with pytest.raises(AudioError, match=f"sample rate, {rate} Hz"):
        decode(TONE[:24] + rate.to_bytes(4, "little") + TONE[28:2000])


def test_gaps_in_the_timestamps_cannot_make_hours_of_a_small_file():
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        track = container.add_stream("pcm_s16le", 8000, layout="mono")
        for number in range(90):
            frame = av.AudioFrame.from_ndarray(np.ones((1, 160), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, number * 599 * 8000
            container.mux(track.encode(frame))
    count = 0
    with pytest.raises(AudioError, match="are gaps"):
        for chunk in decode_chunks(io.BytesIO(file.getvalue())):
            count += len(chunk)
    assert count < 601 * 8000
