"""Ids: those that a model has, and those that added tokens get."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress, count

from maxmunch.formats.description import AddedToken, Description, UnigramModel, WordPieceModel

ID_LIMIT = 2**24  # Ids stay below this, so that a table by id has a bounded size.

Entries = dict[str, int] | list[str]  # Pieces with their ids, or with positions for ids.


def entries_of(model: WordPieceModel | UnigramModel) -> Entries:
    return model.vocab if isinstance(model, WordPieceModel) else model.pieces


def ids_by_token(entries: Entries) -> dict[str, int]:
    """A new dict of all the pieces. Of equal pieces, the last counts."""
    return dict(entries) if isinstance(entries, dict) else dict(zip(entries, count()))


def find_ids(entries: Entries, tokens: Iterable[str]) -> dict[str, int]:
    """The ids of those `tokens` that are pieces, without building a dict of them all."""
    wanted = set(tokens)
    if isinstance(entries, dict):
        return {token: entries[token] for token in wanted if token in entries}
    if not wanted:
        return {}
    return {entries[id]: id for id in compress(count(), map(wanted.__contains__, entries))}


def model_ids(entries: Entries) -> Collection[int]:
    return entries.values() if isinstance(entries, dict) else range(len(entries))


def number_tokens(description: Description, tokens: Iterable[AddedToken]) -> tuple[AddedToken, ...]:
    """The description's added tokens and the new ones, in order of id.

    A token that the model has, or that was added before, keeps its id and takes the new flags.
    The others are numbered on from the end. Empty tokens are passed over.
    """
    entries = entries_of(description.model)
    end = max(entries.values()) + 1 if isinstance(entries, dict) else 0  # Ids may have gaps.
    return assign_ids(entries, list(tokens), description.added_tokens, end)


def assign_ids(
    entries: Entries, tokens: list[AddedToken], earlier: tuple[AddedToken, ...] = (), end: int = 0
) -> tuple[AddedToken, ...]:
    """What `number_tokens` does, for a model of any kind. New ids are at least `end`."""
    numbered = {token.content: token for token in earlier}
    ids = find_ids(entries, (token.content for token in tokens))
    ids.update((token.content, token.id) for token in earlier if token.id is not None)
    taken = {token.id for token in earlier if token.id is not None}
    next_id = max(len(entries), end, max(taken, default=-1) + 1)
    if any(token.id is not None for token in tokens):
        taken.update(model_ids(entries))
    for token in tokens:
        if not token.content:
            continue
        id = ids.get(token.content)
        if id is None:
            id = next_id if token.id is None else int(token.id)
            if token.id in taken:
                raise ValueError(f"{token.content!r} cannot have the id {id}: another token has it")
            if id >= ID_LIMIT:
                raise ValueError(f"{token.content!r} cannot have the id {id}: ids end at 2**24 - 1")
            ids[token.content], next_id = id, max(next_id, id + 1)
            taken.add(id)
        elif token.id not in (None, id):
            raise ValueError(f"{token.content!r} cannot have the id {token.id}: its id is {id}")
        numbered[token.content] = replace(token, id=id)
    return tuple(sorted(numbered.values(), key=lambda token: ids[token.content]))
