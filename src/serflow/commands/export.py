"""The command `serflow export`."""

from pathlib import Path
from typing import Annotated

import typer

from serflow.commands.predict import MODEL_HELP, FeaturesFile, NetworkFile, prepare_model
from serflow.errors import UserError


def export_model(
    output: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = "general",
    notes: Annotated[
        Path | None, typer.Option(help="A UTF-8 text file to append to a bundle's card.")
    ] = None,
    network: NetworkFile = None,
    features: FeaturesFile = None,
) -> None:
    """Write a model as one ONNX file, with its classes and its input in the metadata."""
    from serflow.predict.export import export_bundle
    from serflow.predict.model import OnnxModel, is_exported
    from serflow.storage.atomic import write_atomically

    if not is_exported(output):
        raise UserError(f"--output {output}: expected a name that ends in .onnx")
    if isinstance(source := prepare_model(model, backend="tensorflow"), Path):
        if notes:
            raise UserError(f"--notes {notes}: expected a bundle, found the exported file {source}")
        OnnxModel(source)  # validates it
        content = source.read_bytes()
    else:
        try:
            text = notes.read_text("utf-8-sig") if notes else ""
        except UnicodeDecodeError as error:
            raise UserError(f"--notes {notes}: expected UTF-8 text: {error}") from error
        content = export_bundle(source, network, features, text)
    with write_atomically(output) as partial_path:
        partial_path.write_bytes(content)
