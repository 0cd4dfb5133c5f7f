"""What the jobs read: text from the corpus folder, and real models' vocabularies."""

import codecs
import gzip
import json
import zlib
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download

CHAT_TOKENS = ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]
KEYWORD_OPTIONS = {"ignore_case": True, "whole_words": True}
STOPS = [
    *["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "</s>", "</tool_call>", "</answer>"],
    *["\nUser:", "\nHuman:", "\nAssistant:", "\nObservation:", "\nQuestion:", "\n\n\n\n"],
    *["### Instruction", "[INST]", "```output", "END_OF_TURN"],
]
MODELS = {
    "BERT": "google-bert/bert-base-cased",
    "BERT uncased": "google-bert/bert-base-uncased",
    "T5": "google-t5/t5-small",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
SENTENCEPIECE_FILES = {"T5": "spiece.model", "XLM-R": "sentencepiece.bpe.model"}
UNKNOWN = {"BERT": "[UNK]", "XLM-R": "<unk>"}
LANGUAGE = {"BERT": "english", "XLM-R": "multilingual"}
INTERPRETED_MEGABYTES = 0.5  # For the jobs that set the backends side by side.
TEXT_SUFFIXES = (".txt", ".txt.gz")


class CorpusError(Exception):
    """The folder gives no usable text."""


def read_text(path, size):
    """The whole characters in the first `size` bytes of a plain or gzipped file."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return codecs.getincrementaldecoder("utf-8-sig")().decode(file.read(size))
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise CorpusError(f"cannot read {path} as UTF-8 text: {error}") from None


def holds_text(path):
    try:
        start = read_text(path, 65536)
    except CorpusError:
        return False
    return bool(start.strip()) and "\0" not in start


def chunks(text, length=2000):
    """The text cut into documents of `length` characters."""
    return [text[start : start + length] for start in range(0, len(text), length)]


def documents(text, size=2000):
    """The text cut into documents of about `size` bytes, after a space or a line where possible."""
    data, start, found = text.encode(), 0, []
    while start < len(data):
        end = start + size
        space = max(data.rfind(blank, end - size // 10, end) for blank in (b" ", b"\n"))
        end = space + 1 if space >= 0 and end < len(data) else end
        while end < len(data) and data[end] & 0xC0 == 0x80:
            end += 1
        found.append(data[start:end].decode())
        start = end
    return found


class Corpus:
    """Text by name. A name that has no file of its own gets a mix of the folder's text files."""

    def __init__(self, folder, megabytes, note):
        if not folder.is_dir():
            raise CorpusError(f"--corpus: no such folder: {folder}")
        self.folder = folder
        self._megabytes = megabytes
        self._note = note
        files = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file()
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
            and holds_text(path)
        ]
        self._files = [path for path in files if path.name.endswith(TEXT_SUFFIXES)] or files
        if not self._files:
            raise CorpusError(f"--corpus: no UTF-8 text files, plain or gzipped, in {folder}")

    def size(self, megabytes=2):
        """How many bytes a job gets: `--megabytes`, or else what it asks for."""
        return int(1e6 * (self._megabytes or megabytes))

    def text(self, name, megabytes=2):
        return self._read(name, self.size(megabytes))

    def whole(self, name):
        """Up to 50 MB whatever `--megabytes` says, for a job that keeps only some lines."""
        return self._read(name, 50_000_000)

    def _read(self, name, size):
        for suffix in TEXT_SUFFIXES:
            path = self.folder / (name + suffix)
            if path.is_file() and (text := read_text(path, size)):
                source = f"the start of {path.name}"
                break
        else:
            share = max(size // len(self._files), 4000)
            files = self._files[: size // 4000]
            text = "\n".join(read_text(path, share) for path in files)
            source = f"the starts of {len(files)} text file(s), as there is no text in {name}.txt"
            if name == "chat":
                start, end, stop = CHAT_TOKENS
                text = "".join(f"{start}user\n{turn}{end}\n{stop}" for turn in chunks(text, 300))
                source += ", with chat tokens around every 300 characters"
            text = text.encode()[:size].decode(errors="ignore")
        self._note(f"Text `{name}`: {len(text.encode()) / 1e6:.2f} MB, {source}.")
        return text


def chat_tokens(count):
    """The three tokens in the chat text, then reserved ones that never occur."""
    reserved = (f"<|reserved_special_token_{index}|>" for index in range(count - len(CHAT_TOKENS)))
    return [*CHAT_TOKENS, *reserved]


@cache
def model_file(model, *, sentencepiece=False):
    name = SENTENCEPIECE_FILES[model] if sentencepiece else "tokenizer.json"
    return hf_hub_download(MODELS[model], name)


@cache
def pieces(model):
    """A model's distinct pieces. `▁` becomes a space, so that its pieces occur in plain text."""
    vocab = json.loads(Path(model_file(model)).read_bytes())["model"]["vocab"]
    entries = vocab if isinstance(vocab, dict) else (piece for piece, _ in vocab)
    return list(dict.fromkeys(piece.replace("▁", " ") for piece in entries))


def vocabulary(model):
    return {piece: index for index, piece in enumerate(pieces(model))}
