"""The page that says what a model is and what it was trained on."""

from collections.abc import Iterable

from streamclust.embedding.extractor import Extractor
from streamclust.model.model import Model
from streamclust.training.codecs import Codec
from streamclust.training.corpus import Speech


def model_card(
    extractor: Extractor,
    fitting: Speech,
    calibrating: Speech,
    codecs: Iterable[Codec],
    base: Model | None,
    seed: int,
    credits: str,
) -> str:
    gaussians, _, rank = extractor.variability.loadings.shape
    origin = f"Kept from the model `{base.fingerprint[:16]}`" if base else "Fitted to that speech"
    rows = {
        "Embedding": f"An i-vector of {rank} from {gaussians} Gaussians"
        + (f", beside {extractor.tdnn.size} outputs of a time-delay network" if extractor.tdnn else "")
        + (", fused with the network in `network.onnx`" if extractor.network else ""),
        "Training speech": _amount(fitting),
        "Speech detector and i-vector extractor": origin,
        "Other speech, for the linkage, the quality estimator and the verifier": _amount(calibrating),
        "Codecs in the radio simulation": ", ".join(dict.fromkeys(codec.encoder for codec in codecs)),
        "Seed": str(seed),
    }
    table = "\n".join(f"| {name} | {value} |" for name, value in rows.items())
    return (
        "# A streamclust model\n\n"
        "It groups short radio transmissions by voice, and estimates how well it did. It is not for proving\n"
        "who someone is. `model.json` has its format version, front-end settings and fingerprints.\n\n"
        f"| | |\n| --- | --- |\n{table}\n" + (f"\n{credits.strip()}\n" if credits else "")
    )


def _amount(speech: Speech) -> str:
    hours = sum(speech.seconds(name) for name in speech.speakers) / 3600
    return f"{len(speech.speakers)} speakers, {hours:.1f} hours, radio copies included"
