"""Finding a model's files on disk or on the Hugging Face Hub."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maxmunch.checks import check_text
from maxmunch.errors import ModelError

StrPath = str | os.PathLike[str]

CONFIG_NAME = "tokenizer_config.json"
# In order of preference.
_NAMES = (
    "tokenizer.json",
    "vocab.txt",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
    "spm.model",
    "sentencepiece.model",
)
_WANTED = "tokenizer.json, vocab.txt or SentencePiece .model"


def download(name: str, revision: str | None = None) -> Path:
    """A Hub model's tokenizer.json, else its vocab.txt (with its settings), else its .model.

    A path that cannot be a Hub name, such as "./model", is returned as it is.
    """
    if isinstance(name, os.PathLike) or _is_path(check_text(name, str, "the model's name")):
        return Path(name)
    try:
        return _download(name, revision)
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise OSError(f"cannot get {name!r} from the Hugging Face Hub: {reason}") from error


def _is_path(name: str) -> bool:
    return name.startswith(".") or Path(name).is_absolute()


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    unreachable: list[Exception] = []

    def fetch(file: str) -> str | None:
        try:
            # Once the Hub has not answered, only the cache is asked.
            offline = bool(unreachable)
            return hf_hub_download(name, file, revision=revision, local_files_only=offline)
        except LocalEntryNotFoundError as error:
            unreachable.append(error)
        except EntryNotFoundError:
            pass
        return None

    for file in _NAMES:
        if path := fetch(file):
            if file == "vocab.txt":
                fetch(CONFIG_NAME)
            return Path(path)
    if unreachable:
        advice = "check the name, the connection and HF_HUB_OFFLINE"
        raise FileNotFoundError(
            f"no answer, and it is not in the cache; {advice}"
        ) from unreachable[0]
    raise FileNotFoundError(f"it has no {_WANTED}")


def locate(model: str) -> Path:
    """An existing file or folder as it is; otherwise the download of a Hub name."""
    path = Path(model)
    if path.exists():
        return path
    if _is_path(model) or path.suffix in (".json", ".txt", ".model"):
        raise FileNotFoundError(f"{model}: no such file or folder")
    try:
        return download(model)
    except OSError as error:
        raise OSError(f"no such file or folder, and {error}") from error


def choose_file(path: StrPath) -> Path:
    """`path` itself, or the model file in that folder."""
    folder = Path(path)
    if not folder.is_dir():
        return folder
    for name in _NAMES:
        if (folder / name).is_file():
            return folder / name
    others = sorted(file for file in folder.glob("*.model") if file.is_file())
    if not others:
        raise FileNotFoundError(f"{folder} holds no {_WANTED}")
    if len(others) > 1:
        raise ModelError(f"{folder}: name one of {', '.join(file.name for file in others)}")
    return others[0]


def format_of(file: Path) -> str:
    """By its extension: "txt", "model" or "json"."""
    return {".txt": "txt", ".model": "model"}.get(file.suffix.lower(), "json")


def read_bytes(file: Path) -> bytes:
    """A model file's content, unless it is what a failed download leaves."""
    data = file.read_bytes()
    if not data:
        raise ModelError("it is empty")
    if data.startswith(b"version https://git-lfs."):
        raise ModelError("it is a Git LFS pointer, not the file itself: run 'git lfs pull'")
    return data


def check_line_ends(text: str) -> None:
    """A CR may stand inside a line, so it ends none. Refuse a file that has no other line end."""
    if "\n" not in (body := text.rstrip("\r\n")) and "\r" in body:
        raise ModelError("its lines end in CR alone; save it with LF or CRLF")


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Puts the file's name on the faults that are found in it."""
    try:
        yield
    except RecursionError:
        raise ModelError(f"{file}: it is nested too deeply") from None
    except UnicodeDecodeError as error:
        raise ModelError(f"{file}: it holds text that is not UTF-8 ({error.reason})") from None
    except ModelError as error:
        cause = str(error)
        if len(cause) > 400:  # It quotes the file, in which a value may be of any length.
            cause = f"{cause[:200]}...{cause[-200:]}"
        raise ModelError(f"{file}: {cause}") from None
