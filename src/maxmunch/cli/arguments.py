"""Arguments that hold text."""

import click


class _Text(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Python stands surrogates in for the bytes that the locale cannot decode: any, under ASCII."""

    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return value.encode("utf-8", "surrogateescape").decode()
        except UnicodeError:
            self.fail(f"{value!r} is not UTF-8.", param, ctx)


TEXT = _Text()
