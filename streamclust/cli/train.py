"""`streamclust train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from streamclust.cli.options import model_folder
from streamclust.errors import InputError, MissingExtraError


def train(
    speech: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SPEECH_DIR...",
            help="Clean speech, as <speaker>/**/<audio files>, or a labelled session.",
        ),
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
        Path | None,
        typer.Option(
            "--from",
            metavar="MODEL_DIR",
            parser=model_folder,
            help="Refit this model, or 'default', to the speech given.",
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
            help="Train our own network for so many steps, or fine-tune that of --from. It can resume.",
        ),
    ] = 0,
    credits: Annotated[
        Path | None, typer.Option("--credits", metavar="FILE.md", help="Text to end the model card with.")
    ] = None,
    seed: Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a model from folders of speakers. It needs the 'train' extra."""
    for package in ["sklearn", *["torch"] * bool(tdnn_steps)]:
        if not find_spec(package):
            raise MissingExtraError("streamclust train", "train")
    from streamclust.cli.terminal import printable
    from streamclust.model.folder import load_model
    from streamclust.sources.recording import FORMAT_FILE
    from streamclust.training import fusion, pipeline, recipe
    from streamclust.training.workers import start_workers

    if not (speech or as_is):
        raise InputError("give at least one folder of speakers, as SPEECH_DIR or with --as-is")
    # What the daemon recorded is radio audio, however it is given.
    recorded = [
        path for path in speech or () if any((each / FORMAT_FILE).exists() for each in (path, path.parent))
    ]
    config = pipeline.TrainConfig(
        [path for path in speech or () if path not in recorded],
        out,
        [*(as_is or ()), *recorded],
        calibrate or (),
        base=load_model(base) if base or onnx else None,
        network=fusion.fetch_network(onnx) if onnx else None,
        tdnn_steps=tdnn_steps,
        credits=credits.read_text(encoding="utf-8-sig", errors="replace") if credits else "",
        seed=seed,
    )
    with start_workers() as workers:
        chosen = recipe.FUSE if onnx else recipe.REFIT if base and not config.adds_tdnn else recipe.FULL
        model = pipeline.train(config, chosen, workers)
    typer.echo(printable(f"Wrote the model {model.fingerprint[:16]} to {out}. Use it with --model."))
