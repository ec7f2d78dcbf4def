from pathlib import Path
from typing import Annotated

import pytest
import typer

from streamclust.cli.config import add_settings_sources
from streamclust.cli.options import IgnoreOption, JsonOption, MinKOption, ModelOption, WindowOption
from streamclust.errors import InputError


@pytest.fixture
def run(tmp_path):
    """run(toml, *arguments) gives the values that a small program's command was called with."""
    app, group = typer.Typer(), typer.Typer()
    app.add_typer(group, name="group")

    @app.command()
    def first(
        window: WindowOption = 1,
        model: ModelOption = None,
        ignore: IgnoreOption = None,
        json: JsonOption = False,
    ):
        return {"window": window, "model": model, "ignore": ignore, "json": json}

    @group.command()
    def second(window: WindowOption = 1, gate: MinKOption = 0.5, url: Annotated[str, typer.Option()] = ""):
        return {"window": window, "gate": gate, "url": url}

    def call(toml, *arguments):
        root = typer.main.get_group(app)
        add_settings_sources(root)
        (tmp_path / "settings.toml").write_text(toml)
        return root([*arguments, "--config", str(tmp_path / "settings.toml")], standalone_mode=False)

    return call


def test_the_nearest_source_wins(run, monkeypatch):
    assert run("", "first")["window"] == 1
    toml = "window = 2\n[group]\nwindow = 3"
    assert (run(toml, "first")["window"], run(toml, "group", "second")["window"]) == (2, 3)
    monkeypatch.setenv("STREAMCLUST_WINDOW", "4")
    assert run(toml, "group", "second")["window"] == 4
    assert run(toml, "group", "second", "--window", "5")["window"] == 5


def test_a_setting_goes_by_its_options_name(run, monkeypatch):
    for key in "min-k", "min_k":
        assert run(f"{key} = 0.7", "group", "second")["gate"] == 0.7
    monkeypatch.setenv("STREAMCLUST_MIN_K", "0.9")
    assert run("", "group", "second")["gate"] == 0.9


def test_values_are_taken_as_a_shell_would_pass_them(run):
    toml = '\ufeffignore = [900, "a:1"]\njson = true\nmodel = "~/m"\nurl = "mqtt://host"'
    assert run(toml, "first") == {
        "window": 1,
        "model": Path.home() / "m",
        "ignore": ["900", "a:1"],
        "json": True,
    }
    assert run(toml, "group", "second")["url"] == "mqtt://host"
    assert run("ignore = 900", "first")["ignore"] == ["900"]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("windw = 2", "no setting 'windw' .*'window'"),
        ("[frist]\nwindow = 2", "no command 'frist' .*'first'"),
        ("[first]\nmin-k = 0.7", "no setting 'min-k'"),
        ("[group]\nwindw = 2", "no setting 'windw'"),
        ("window = [1, 2]", "one plain value"),
        ("window = 1\nmodel = /unquoted", "line 2"),
    ],
)
def test_a_faulty_file_names_the_cause(run, toml, cause):
    with pytest.raises(InputError, match=f"settings.toml.*{cause}"):
        run(toml, "first")


def test_a_value_from_the_file_meets_its_options_checks(run):
    with pytest.raises(typer.BadParameter, match="integer"):
        run('window = "many"', "first")


def test_the_real_commands_take_a_file_from_a_variable(cli, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("window = 0")
    monkeypatch.setenv("STREAMCLUST_CONFIG", str(tmp_path / "settings.toml"))
    outcome = cli("replay", tmp_path)
    assert (outcome.code, outcome.err) == (1, "streamclust: window must be at least 1 segment, not 0\n")
