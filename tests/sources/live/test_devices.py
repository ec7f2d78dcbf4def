import pytest

from streamclust.errors import DeviceError
from streamclust.sources.live.devices import Device, choose
from streamclust.sources.live.microphone import silence_advice

DEVICES = [
    Device(0, "sysdefault", 48_000, 2, default=False),
    Device(3, "USB Headset", 16_000, 1, default=False),
    Device(4, "USB Camera", 32_000, 1, default=True),
    Device(7, "default", 44_100, 2, default=False),
]


@pytest.mark.parametrize(("wanted", "number"), [(None, 4), ("3", 3), (" headset ", 3), ("Default", 7)])
def test_a_device_is_chosen_by_number_or_name(wanted, number):
    assert choose(DEVICES, wanted).number == number


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("1", "--list-devices"), ("webcam", "no microphone 'webcam'"), ("usb", "3 .*, 4 ")],
)
def test_a_choice_that_fits_none_or_several_is_refused(wanted, message):
    with pytest.raises(DeviceError, match=message):
        choose(DEVICES, wanted)


def test_on_macos_silence_points_to_the_permission(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "Privacy & Security > Microphone" in silence_advice()
