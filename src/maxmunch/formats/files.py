"""Finding a model's files on disk or on the Hugging Face Hub."""

import os
from pathlib import Path

from maxmunch.checks import check_text

StrPath = str | os.PathLike[str]


def download(name: str, revision: str | None = None) -> Path:
    """The tokenizer.json of a model on the Hub."""
    from huggingface_hub import hf_hub_download

    check_text(name, str, "the model's name")
    try:
        return Path(hf_hub_download(name, "tokenizer.json", revision=revision))
    except Exception as error:
        reason = str(error).strip().splitlines()[0]
        raise OSError(f"cannot get {name!r} from the Hugging Face Hub: {reason}") from error


def locate(model: str) -> Path:
    """An existing file or folder as it is; otherwise the download of a Hub name."""
    path = Path(model)
    if path.exists():
        return path
    if path.is_absolute() or model.startswith(".") or path.suffix in (".json", ".txt", ".model"):
        raise FileNotFoundError(f"{model}: no such file or folder")
    return download(model)
