"""`streamclust train`."""

from pathlib import Path
from typing import Annotated

import typer

from streamclust.errors import InputError


def train(
    speech: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SPEECH_DIR...", help="Clean speech, as <speaker>/**/<audio files>."),
    ] = None,
    *,
    out: Annotated[Path, typer.Option("--out", metavar="MODEL_DIR", help="A new folder for the model.")],
    as_is: Annotated[
        list[Path] | None,
        typer.Option("--as-is", metavar="DIR", help="Speech that is radio audio already. Repeatable."),
    ] = None,
    calibrate: Annotated[
        list[Path] | None,
        typer.Option(
            "--calibrate", metavar="DIR", help="Other speakers, for the estimator. Else some are held aside."
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL_DIR",
            help="Refit only PLDA and the estimator of this model, or of 'default'.",
        ),
    ] = None,
    onnx: Annotated[
        str | None,
        typer.Option(
            "--onnx",
            metavar="FILE_OR_HUB_REF",
            help="Fuse a WeSpeaker or 3D-Speaker network: a path, or owner/repository/file.onnx.",
        ),
    ] = None,
    tdnn_steps: Annotated[
        int,
        typer.Option(
            "--tdnn-steps",
            min=0,
            metavar="N",
            help="Also train our own network, for so many steps. It resumes, and needs the 'train' extra.",
        ),
    ] = 0,
    credits: Annotated[
        Path | None, typer.Option("--credits", metavar="FILE.md", help="Text to end the model card with.")
    ] = None,
    seed: Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a model from folders of speakers."""
    from streamclust.cli.terminal import printable
    from streamclust.model.folder import load_model
    from streamclust.training import fusion, pipeline, recipe
    from streamclust.training.workers import start_workers

    if not (speech or as_is):
        raise InputError("give at least one folder of speakers, as SPEECH_DIR or with --as-is")
    config = pipeline.TrainConfig(
        speech or (),
        out,
        as_is or (),
        calibrate or (),
        base=load_model(None if base == "default" else base) if base or onnx else None,
        network=fusion.fetch_network(onnx) if onnx else None,
        tdnn_steps=tdnn_steps,
        credits=credits.read_text(encoding="utf-8-sig", errors="replace") if credits else "",
        seed=seed,
    )
    with start_workers() as workers:
        model = pipeline.train(
            config, recipe.FUSE if onnx else recipe.REFIT if base and not tdnn_steps else recipe.FULL, workers
        )
    typer.echo(printable(f"Wrote the model {model.fingerprint[:16]} to {out}. Use it with --model."))
