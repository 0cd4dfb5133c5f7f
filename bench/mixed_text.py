"""Source code, logs, CJK and emoji, mixed and cut to three sizes that share no text."""

import random
import re
import sysconfig
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from .inputs import documents

KINDS = ("code", "logs", "cjk", "emoji")
TINY, SMALL, LARGE = SIZES = ("20ch", "2kB", "20MB")
BLOCK = 2000
# Blocks set aside for the warm-up and for the two small sizes.
RESERVED = {"warm": 48, TINY: 48, SMALL: 120}
LINES = {
    "cjk": ("multilingual", "[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]{4}"),
    "emoji": ("social", "[\u2600-\u27bf\U0001f300-\U0001faff]"),
}
LOG_LINES = (
    '10.{a}.{b}.{c} - - [{time:%d/%b/%Y:%T}] "GET /v2/{noun}s/{number}?page={a} HTTP/1.1" 200 {ms}',
    "{time:%FT%T.%f}Z INFO  [{noun}-worker-{a}] finished job {key:016x} in {ms} ms",
    "{time:%FT%T.%f}Z WARN  {noun}.pool: connection to 10.{a}.{b}.{c}:5432 timed out, retrying",
    '{{"ts":"{time:%FT%T}Z","level":"debug","trace_id":"{key:x}","{noun}_id":{number}}}',
    "{time:%b %d %T} node{a} {noun}d[{ms}]: cannot open /var/lib/{noun}/{number}.db: errno={b}",
)
LOG_NOUNS = ("order", "session", "invoice", "cache", "upload", "account", "search", "shipment")


def source_code():
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if "site-packages" not in path.relative_to(root).parts:
            with suppress(UnicodeDecodeError):
                yield path.read_text("utf-8")


def logs(size):
    generator, time = random.Random(0), datetime(2024, 3, 1)
    while size > 0:
        time += timedelta(seconds=generator.expovariate(5))
        line = generator.choice(LOG_LINES).format(
            **dict(zip("abc", generator.randbytes(3), strict=True)),
            time=time,
            noun=generator.choice(LOG_NOUNS),
            number=generator.getrandbits(22),
            key=generator.getrandbits(64),
            ms=generator.getrandbits(12),
        )
        size -= len(line) + 1
        yield line + "\n"


def blocks_of(kind, corpus, size):
    """All the text of one kind, in shuffled blocks of about 2 kB."""
    if kind in LINES:
        name, pattern = LINES[kind]
        parts = filter(re.compile(pattern).search, corpus.whole(name).splitlines(keepends=True))
    else:
        parts = source_code() if kind == "code" else logs(size + BLOCK * sum(RESERVED.values()))
    blocks = documents("".join(parts), BLOCK)[:-1]
    random.Random(0).shuffle(blocks)
    return blocks


def interleave(lists):
    """Spread each list evenly, so that every beginning of the result has the same mix."""
    places = [((at + 0.5) / len(items), item) for items in lists for at, item in enumerate(items)]
    return [item for _, item in sorted(places, key=lambda pair: pair[0])]


def equal_shares(blocks, size):
    """`size` bytes in all. What a kind lacks of its share comes from the longer ones."""
    shares = {}
    for kind in sorted(blocks, key=lambda kind: len(blocks[kind])):
        share, taken = size / (len(blocks) - len(shares)), 0
        shares[kind] = []
        for block in blocks[kind]:
            if taken >= share:
                break
            shares[kind].append(block)
            taken += len(block.encode())
        size -= taken
    return shares


class MixedText:
    """`pieces[size]` holds the inputs of that size, and `warm[size]` others to warm up on."""

    def __init__(self, corpus, kinds, note):
        size = corpus.size(20)
        blocks = {kind: blocks_of(kind, corpus, size) for kind in kinds}
        if lacking := [kind for kind in kinds if len(blocks[kind]) < 24]:
            note(f"Sizes: the corpus has too little text of these kinds: {', '.join(lacking)}.")
            blocks = {kind: blocks[kind] for kind in kinds if kind not in lacking}
        if not blocks:
            raise ValueError(f"the corpus has under 48 kB of {kinds[0]} text")
        reserved = {}
        for use, wanted in RESERVED.items():
            count = min(wanted // len(blocks), min(map(len, blocks.values())) // 4)
            reserved[use] = [items.pop() for _ in range(count) for items in blocks.values()]
        shares = equal_shares(blocks, size)
        large = "".join(interleave(shares.values()))
        self.pieces = {TINY: snippets(reserved[TINY]), SMALL: reserved[SMALL], LARGE: [large]}
        warm = reserved["warm"]
        self.warm = {TINY: snippets(warm)[:100], SMALL: warm[:8], LARGE: ["".join(warm)]}
        self.titles = {TINY: "20 characters", SMALL: "2 kB", LARGE: f"{megabytes(large):.2g} MB"}
        amounts = [f"{kind} {megabytes(''.join(shares[kind])):.2f} MB" for kind in blocks]
        note(f"Sizes: the longest input holds {', '.join(amounts)}; no text is repeated.")


def megabytes(text):
    return len(text.encode()) / 1e6


def snippets(blocks):
    """Pieces of 20 characters, from each block in turn."""
    starts = range(0, min(map(len, blocks)) - 19, 20)
    return [block[start : start + 20] for start in starts for block in blocks]
