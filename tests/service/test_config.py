"""The example configuration."""

import re

from tools.mosquitto import SHIPPED_CONF


def test_the_daemon_starts_on_the_example_with_its_options_switched_on(broker, serve, tmp_path):
    example = SHIPPED_CONF.with_name("streamclust.toml").read_text()
    general, _, own = example.partition("[serve]")
    own = re.sub(r"^# ([\w-]+ = )", r"\1", own, flags=re.MULTILINE)
    own = own.replace("/srv/recordings", str(tmp_path)).replace("/var/lib/streamclust", str(tmp_path))
    (tmp_path / "example.toml").write_text(f"{general}[serve]{own}")
    daemon = serve("--config", tmp_path / "example.toml")
    assert daemon.log.startswith("{") and (tmp_path / "recording" / "session.csv").exists()
